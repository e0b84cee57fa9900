"""The first render and the frame times of a scan's page with 5,000 tracks, in Chromium.

python -m benchmarks.web_timeline

A real server holds a one-hour video with synthetic tracks of 40 people and of strangers. A frame
time is the interval between animation frames, so its minimum is 16.7 ms. The CPU time is that of
the page's main thread, which other load on the machine affects less.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from facecone.arrays import FaceSet
from facecone.media import open_media
from facecone.tracking import track
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.services.matching import match_tracks
from facecone_service.source_file import SourceFile
from tests.support.api_client import ServerProcess, write_clip
from tests.support.samples import write_video
from tests.support.servers import find_program

TRACK_COUNT, PERSON_COUNT, STRANGER_COUNT, DURATION_SECONDS = 5000, 40, 10, 3600
FRAME_COUNT, MAX_FRAME_CPU_MS, MAX_FIRST_RENDER_SECONDS = 60, 1000 / 60, 2.0
ZOOM = """viewport.dispatchEvent(new WheelEvent("wheel",
    { ctrlKey: true, clientX: 700, deltaY: index < frameCount * 0.75 ? -30 : 30 }))"""
STEP_BY_ACTION = {
    "scroll the lanes, whole video": "viewport.scrollTop = (index * 30) % 1500",
    "zoom from the whole video": ZOOM,
    "scroll in time, zoomed": "viewport.scrollLeft += 40",
    "play": "if (!index) document.querySelector('video').play()",
}
RECORD_FIRST_RENDER = """window.firstRender = (async () => {
    while (!document.querySelector(".lane")) await new Promise(requestAnimationFrame);
    return performance.now();
})()"""
MEASURE_FRAMES = """async (frameCount) => {
    const viewport = document.querySelector(".timeline-viewport");
    const times = [];
    for (let index = 0; index < frameCount; index++) {
        STEP;
        times.push(await new Promise(requestAnimationFrame));
    }
    return times;
}"""


def insert_scan(gallery: TemporaryGallery, directory: Path) -> int:
    """Insert a finished scan whose tracks copy a real one, with other times and embeddings."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(PERSON_COUNT + STRANGER_COUNT, 1, 128)).astype(np.float32)
    quality = np.ones(1, np.float32)
    gallery.import_people(
        {f"Person {index}": FaceSet(vectors[index], quality) for index in range(PERSON_COUNT)}
    )
    gallery.services.archive.rematch_tracks(gallery.record)
    with open_media(write_clip(directory / "face.mp4", (1,))) as media:
        [template] = track(gallery.services.models.load_gallery_model(gallery.record), media)
    frames = [np.full((36, 64, 3), index % 256, np.uint8) for index in range(DURATION_SECONDS)]
    file = SourceFile(write_video(directory / "hour.mp4", frames, rate=1))
    scan_id = gallery.services.scans.find_or_create_scan(gallery.record, file, rescan=True)
    with gallery.services.store.begin_write(gallery.record) as uow:
        ScanRepository(uow).update_row(scan_id, state="done")
        track_ids = []
        for start in np.linspace(0, DURATION_SECONDS - 5, TRACK_COUNT).tolist():
            end = start + rng.uniform(0.5, 4)
            boxes = np.array([[start, 10, 5, 25, 25], [end, 40, 10, 55, 30]])
            face = replace(template.faces[0], embedding=rng.choice(vectors)[0])
            copy = replace(template, start=start, end=end, boxes=boxes, faces=[face])
            source = {"scan_id": scan_id, "recorded": 0, "archived": False}  # not grouped
            track_ids.append(TrackRepository(uow).insert_track(copy, file.sha256, **source))
        match_tracks(uow, track_ids)
    return scan_id


def measure_page(page: Page, url: str, targets: Targets) -> None:
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable")

    def get_cpu_ms() -> float:
        metrics = devtools.send("Performance.getMetrics")["metrics"]
        return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")

    page.add_init_script(RECORD_FIRST_RENDER)
    page.goto(url)
    page.locator(".lane").first.wait_for(timeout=120_000)
    seconds = page.evaluate("window.firstRender") / 1000
    summary = f"first render: {seconds:.2f} s, CPU {get_cpu_ms():.0f} ms"
    print(page.locator(".heading p").inner_text())
    targets.check(seconds < MAX_FIRST_RENDER_SECONDS, summary)
    page.locator("video").wait_for(timeout=120_000)
    page.locator(".timeline-viewport").click(position={"x": 700, "y": 10})
    for action, step in STEP_BY_ACTION.items():
        start_cpu_ms = get_cpu_ms()
        intervals = np.diff(page.evaluate(MEASURE_FRAMES.replace("STEP", step), FRAME_COUNT))
        cpu_ms = (get_cpu_ms() - start_cpu_ms) / FRAME_COUNT
        median, tail = np.percentile(intervals, [50, 95])
        summary = f"{action}: median {median:.1f} ms, p95 {tail:.1f} ms, CPU {cpu_ms:.1f} ms"
        targets.check(cpu_ms < MAX_FRAME_CPU_MS, summary)


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, open_temporary_gallery() as gallery:
        scan_id = insert_scan(gallery, Path(directory))
        server = ServerProcess(
            FACECONE_DATA_DIR=gallery.services.settings.data_dir,
            FACECONE_MODEL="sface",
            FACECONE_LIBRARY_ROOTS=directory,
        )
        with server, sync_playwright() as playwright, Targets() as targets:
            assert server.get(f"scans/{scan_id}").is_success  # warms up the server
            browser = playwright.chromium.launch(executable_path=find_program("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 1100})
            measure_page(page, f"{server.url}/scans?id={scan_id}", targets)


if __name__ == "__main__":
    main()
