import re
from datetime import datetime
from time import time

import pytest
from playwright.sync_api import expect

from tests.support.api_client import assert_success
from tests.support.fake_camera import FakeCamera
from tests.support.simulated_camera import SimulatedCamera

PAGE_SIZE = 24
TAB_COUNT = 8
# Playwright reports every tab as visible.
SET_HIDDEN = "value => { Object.defineProperty(document, 'hidden', { value, configurable: true }) }"


@pytest.fixture
def api(server, start_api):
    """A replica of `server` in this process, through which the cameras write their events."""
    return start_api()


def test_naming_an_event_names_earlier_visits_until_undone(api, session):
    camera = SimulatedCamera(api, cooldown=60).record_visit(1).record_visit(7)
    camera.record_scene(1, seconds=3)
    track_id = api.list_items("events/recent")[0]["track_id"]
    page = session.open_page(f"/events?track_id={track_id}")
    expect(page.get_by_text("Still in view")).to_be_visible()
    expect(page.get_by_role("button", name="This is…")).to_have_count(0)
    camera.record_scene()
    session.click_button("This is…")
    page.get_by_label("Name", exact=True).fill("<b>Ada</b>")
    session.click_button("New person: <b>Ada</b>")
    expect(page.locator("h1, .box")).to_have_text(["<b>Ada</b>"] * 2)
    expect(page.get_by_text("Announced as a stranger.")).to_be_visible()
    session.check_layout("event")
    page.get_by_role("link", name="Older").click()
    expect(page.locator("h1")).to_have_text("A stranger")
    page.get_by_role("link", name="Older").click()
    page.get_by_role("link", name="All visits of <b>Ada</b>").click()
    names = page.locator(".events strong")
    expect(names).to_have_text(["<b>Ada</b>"] * 2)
    session.click_button("Show everybody")
    expect(names).to_have_text(["<b>Ada</b>", "A stranger", "<b>Ada</b>"])
    session.check_layout("events")
    page.keyboard.press("Control+z")
    expect(names).to_have_text(["A stranger"] * 3)

    api.enroll("Bo", 7)
    camera.record_visit(7).record_visit(7)
    suppressed_track = api.list_items("tracks")[0]
    session.open_page(f"/events?track_id={suppressed_track['id']}")
    expect(page.get_by_text("within the camera's cooldown")).to_be_visible()
    session.click_button("Not Bo")
    expect(page.locator("h1")).to_have_text("Not named")
    session.expected_errors.append("404")
    assert_success(api.delete(f"cameras/{camera.id}"))
    expect(page.get_by_text("This event does not exist")).to_be_visible()


def test_filters_and_pages_are_in_url_with_dates_in_local_time(api, session):
    door, shed = FakeCamera(api), FakeCamera(api, name="Shed")
    for local_time in ("01T23:59:59", "02T00:00:00", "02T23:59:59", "03T00:00:00"):
        timestamp = datetime.fromisoformat(f"2026-03-{local_time}+13:00").timestamp()
        shed.add_event("changed", age=time() - timestamp - 0.5)
    door_ids = [door.add_event("ended") for _ in range(2 * PAGE_SIZE)]
    page = session.page
    devtools = page.context.new_cdp_session(page)
    devtools.send("Emulation.setTimezoneOverride", {"timezoneId": "Pacific/Auckland"})
    session.open_page("/events?kind=all&from=nonsense")
    rows = page.locator(".events li")
    for _ in range(2):
        older_url = page.get_by_role("link", name="Older").evaluate("link => link.href")
        page.get_by_role("link", name="Older").click()
        expect(page.locator(f"a[href$='{older_url.rpartition('?')[2]}']")).to_have_count(0)
    expect(rows).to_contain_text(["Shed"] * 4)
    session.click_button("Newer")
    expect(rows).to_have_count(PAGE_SIZE)
    expect(rows.last.locator("a")).to_have_attribute("href", re.compile(f"&id={door_ids[0]}$"))
    page.get_by_label("Camera").select_option(label="Shed")
    expect(rows).to_have_count(4)
    page.get_by_label("From").fill("2026-03-02")
    page.get_by_label("To", exact=True).fill("2026-03-01")
    expect(page.get_by_role("alert")).to_contain_text("later than")
    page.get_by_label("To", exact=True).fill("2026-03-02")
    page.reload()
    expect(rows.locator("time")).to_have_text(
        [re.compile(rf"Mar 2, 2026, {clock}") for clock in (r"11:59:59\sPM", r"12:00:00\sAM")]
    )
    page.get_by_role("combobox", name="Show").select_option(label="Stranger")
    expect(page.get_by_text("No matching events")).to_be_visible()


def test_feed_shows_latest_visits_in_eight_tabs_and_drops_erased_ones(api, session):
    ada = api.enroll("Ada", 1)
    SimulatedCamera(api).record_visit(1)
    shed = FakeCamera(api, name="Shed")
    for kind in ["stranger"] + ["ended"] * 60:
        shed.add_event(kind)
    pages = [session.page, *(session.page.context.new_page() for _ in range(TAB_COUNT - 1))]
    for page in reversed(pages):
        page.goto(f"{session.origin}/live")
        expect(page.locator(".events strong")).to_have_text(["A stranger", "Ada"])
        page.evaluate(SET_HIDDEN, page is not session.page)
    session.expected_errors.append("404")  # an image may be loading while it is erased
    assert_success(api.delete(f"people/{ada['id']}", params={"tracks": "keep"}))
    expect(session.page.locator(".events strong")).to_have_text(["A stranger"])
    assert_success(api.delete(f"cameras/{shed.id}"))
    pages[1].evaluate(SET_HIDDEN, False)
    for page in pages[:2]:
        expect(page.get_by_text("No events yet")).to_be_visible()
        expect(page.locator(".events li")).to_have_count(0)


def test_feed_resumes_after_restart_behind_proxy_without_gap_or_duplicate(
    api, proxy, session, server
):
    session.origin = f"http://127.0.0.1:{proxy.port}"
    session.expected_errors += ["status of 502", "status of 503", "net::ERR_"]
    FakeCamera(api, name="Before").add_event()
    page = session.open_page("/live")
    rows, notice = page.locator(".events li"), page.locator(".offline-notice")
    rows.get_by_role("link").focus()
    server.kill()
    expect(notice).to_be_visible()
    FakeCamera(api, name="During").add_event()
    server.__enter__()
    expect(notice).to_be_hidden()
    FakeCamera(api, name="After").add_event()
    expect(rows).to_have_text([re.compile(name) for name in ("After", "During", "Before")])
    expect(rows.last.get_by_role("link")).to_be_focused()
