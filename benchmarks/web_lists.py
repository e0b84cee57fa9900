"""Measures the web page's list of people, and its person picker, in Chromium.

Every person has an enrolled ORL photo's crop. Run: python -m benchmarks.web_lists
"""

import argparse
import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import batched
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.server import start_server
from tests.support.api_client import ServerProcess
from tests.support.servers import find_program

SEARCH_COUNT = 10
OBSERVE_LONG_TASKS = """
window.longTasks = [];
new PerformanceObserver((list) => longTasks.push(...list.getEntries().map((task) => task.duration)))
  .observe({ type: "longtask" });
"""
SCROLL_TO_END = """async ([selector, step, lastName]) => {
  const scroller = document.querySelector(selector);
  const frameTimes = [];
  let previousTime = await new Promise(requestAnimationFrame);
  longTasks.length = 0;
  const isAtEnd = () =>
    scroller.scrollTop + scroller.clientHeight >= scroller.scrollHeight - 1 &&
    scroller.querySelector("li:last-child strong").textContent === lastName;
  while (!isAtEnd()) {
    scroller.scrollTop += step;
    const time = await new Promise(requestAnimationFrame);
    frameTimes.push(time - previousTime);
    previousTime = time;
  }
  return [frameTimes, longTasks, document.querySelectorAll("*").length];
}"""


def populate_gallery(server: ServerProcess, directory: Path, names: list[str]) -> None:
    """Import vectors, which is fast, and give them a crop, so that the page loads images."""
    server.enroll(names[0], 1)
    generator = np.random.default_rng(0)
    for batch in batched(names[1:], 1000):
        server.import_people(**{name: generator.normal(size=(1, 128)) for name in batch})
    with closing(sqlite3.connect(directory / "data" / "facecone.db", autocommit=True)) as store:
        store.execute(
            "UPDATE faces SET (crop, quality) = (SELECT crop, quality FROM faces WHERE id = 1) "
            "WHERE crop IS NULL"
        )


def measure_until_visible(page: Page, action: Callable[[], object], name: str) -> float:
    """Return the milliseconds from `action` until the first list item has this `name`."""
    start_time = time.perf_counter()
    action()
    page.wait_for_function(
        "name => document.querySelector('li strong')?.textContent === name", arg=name
    )
    return 1000 * (time.perf_counter() - start_time)


def report_scrolling(page: Page, label: str, selector: str, step: int, last_name: str) -> None:
    """Print the frame times, and the main thread's CPU time, which other load affects less."""
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    frame_times, long_tasks, element_count = page.evaluate(
        SCROLL_TO_END, [selector, step, last_name]
    )
    metrics = {
        item["name"]: item["value"] for item in devtools.send("Performance.getMetrics")["metrics"]
    }
    devtools.detach()
    median, p95, p99 = np.percentile(frame_times, [50, 95, 99])
    print(
        f"{label}: {len(frame_times)} frames, median {median:.0f} ms, p95 {p95:.0f} ms, "
        f"p99 {p99:.0f} ms; {len(long_tasks)} long tasks, at most "
        f"{max(long_tasks, default=0):.0f} ms; {element_count} elements at the end; "
        f"{1000 * metrics['TaskDuration'] / len(frame_times):.1f} ms of CPU per frame"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=10_000)
    parser.add_argument("--step", type=int, default=150, help="pixels to scroll in each frame")
    options = parser.parse_args()
    names = [f"Person {index:06}" for index in range(options.people)]
    with ExitStack() as stack:
        server, directory = start_server(stack, [])
        populate_gallery(server, directory, names)
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = stack.enter_context(chromium.launch(executable_path=find_program("chromium")))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.add_init_script(OBSERVE_LONG_TASKS)
        duration = measure_until_visible(page, lambda: page.goto(f"{server.url}/people"), names[0])
        print(f"first render of {len(names)} people, with an empty cache: {duration:.0f} ms")
        report_scrolling(page, "list", "html", options.step, names[-1])
        search_input = page.get_by_label("Search by name")
        durations = [
            measure_until_visible(page, lambda name=name: search_input.fill(name), name)
            for name in names[:: -len(names) // SEARCH_COUNT]
        ]
        print(f"search, with the input's debounce delay: median {np.median(durations):.0f} ms")
        page.locator(".tile").first.click()  # not the last person, whom the picker would omit
        page.get_by_role("button", name="Merge").click()
        page.locator(".person-option").first.wait_for()
        report_scrolling(page, "picker", ".person-options", options.step, names[-1])


if __name__ == "__main__":
    main()
