"""The upload queue, the list of scans and the libraries page."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.api_client import assert_success
from tests.support.libraries import write_photo

UPLOAD_URL = re.compile(r"/v1/galleries/\w+/scans\?keep=")
IS_UNLOAD_BLOCKED = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"


@pytest.fixture
def server(start_server, tmp_path):
    return start_server(FACECONE_LIBRARY_ROOTS=tmp_path / "root", FACECONE_LIBRARY_STABLE_SECONDS=0)


def test_upload_queue_keeps_gallery_errors_and_duplicates(session, server, tmp_path):
    assert_success(server.http.post("/v1/galleries", json={"name": "other"}))
    photos = [write_photo(tmp_path / f"{person}.jpg", person) for person in range(1, 5)]
    (damaged_file := tmp_path / "<b>.mp4").write_text("text")
    session.expected_errors += ["status of 422", "ERR_CONNECTION_REFUSED"]
    page = session.open_page("/scans")
    tray, rows = page.get_by_role("region", name="Uploads"), page.locator("main .rows li")
    file_input = page.get_by_label("Drop a video")

    file_input.set_input_files([photos[0], damaged_file, photos[1]])
    expect(rows.locator("strong")).to_have_text(["2.jpg", "1.jpg"])
    expect(tray.locator("li strong")).to_have_text(["<b>.mp4"])
    expect(rows.locator(".badge")).to_have_text(["Done", "Done"])
    assert not page.evaluate(IS_UNLOAD_BLOCKED)

    file_input.set_input_files(photos[0])
    expect(tray).to_contain_text("already added")
    expect(tray.get_by_role("link")).to_have_attribute(
        "href", rows.last.get_by_role("link").get_attribute("href")
    )
    session.check_layout("uploads")
    assert len(server.list_items("scans")) == 2
    session.click_button("Scan again")
    expect(rows).to_have_count(3)
    assert not any(scan["kept_upload"] for scan in server.list_items("scans"))

    held_routes = []
    page.route(UPLOAD_URL, lambda route: held_routes.append(route), times=1)
    page.get_by_label("Keep uploads for playback").check()
    file_input.set_input_files([photos[2], photos[3]])
    session.click_button("Cancel 4.jpg")
    page.get_by_label("Gallery", exact=True).select_option("other")
    expect(page.get_by_text("No scans yet")).to_be_visible()
    assert page.evaluate(IS_UNLOAD_BLOCKED)
    held_routes[0].abort("connectionrefused")  # the retry starts in the other gallery's page
    tray.get_by_role("link", name="Open the scan").click()
    expect(page.get_by_role("heading", name="3.jpg")).to_be_visible()
    newest_scan, *older_scans = server.list_items("scans")
    assert (newest_scan["source"], newest_scan["kept_upload"]) == ("3.jpg", True)
    assert len(older_scans) == 3
    expect(tray.get_by_role("alert")).to_contain_text("<b>.mp4")
    session.click_button("Dismiss all")
    expect(tray).to_be_hidden()


def test_library_is_added_followed_and_erased(session, server, tmp_path):
    directory = tmp_path / "root/2026/<i> & co"
    photo_path = write_photo(directory / "trip/a.jpg", 1)
    (directory / "broken.mp4").write_text("text")
    page = session.open_page("/libraries")
    rows = page.locator("main .rows li")
    session.click_button("Add a library")
    for name in "2026", directory.name, "trip", "Up one level":
        session.click_button(name, within="dialog")
    expect(page.get_by_label("Directory on the server")).to_have_value(str(directory))
    session.check_layout("library-dialog")
    session.click_button("Add this directory")
    expect(rows.locator(".badge")).to_have_text(["Failed", "Scanned"])
    expect(rows.locator(".row-error").first).to_contain_text("broken.mp4")
    session.check_layout("library")
    with page.expect_response(re.compile(r"sync\?retry_failed=true")):
        session.click_button("Retry failed files")
    photo_path.unlink()
    session.click_button("Sync now")
    session.click_button("Offline 1")
    expect(rows.locator("strong")).to_have_text(["a.jpg"])
    session.expected_errors.append("status of 404")  # the offline file, and later the library
    rows.get_by_role("link").click()
    expect(page.get_by_role("heading", name="a.jpg")).to_be_visible()

    # The list of scans survives an outage, and a click that spans an update.
    [scan] = server.list_items("scans", state="done")
    outage, progress = ["connectionrefused"], 0.25

    def send_running_scan(route):
        if progress > 0.25 and outage:
            return route.abort(outage.pop())
        running_scan = scan | {"state": "running", "progress": progress}
        return route.fulfill(json={"items": [running_scan], "next": None})

    session.expected_errors.append("ERR_CONNECTION_REFUSED")
    page.route("**/v1/galleries/default/scans", send_running_scan)
    page.get_by_role("link", name="Scans", exact=True).click()
    expect(rows).to_contain_text("File offline")
    rows.get_by_role("progressbar").hover(force=True)
    page.mouse.down()
    progress = 0.5
    expect(rows.get_by_role("progressbar")).to_have_attribute("value", "0.5")
    rows.get_by_role("progressbar").hover(force=True)
    page.mouse.up()
    expect(page.get_by_role("heading", name="a.jpg")).to_be_visible()

    page.get_by_role("link", name="Libraries", exact=True).click()
    page.get_by_role("link", name=str(directory)).click()
    session.click_button("Remove")
    page.get_by_label("Erase them").check()
    session.click_button("Remove", within="dialog")
    expect(page.get_by_text("No libraries yet")).to_be_visible()
    assert server.list_items("scans") == []
    page.route("**/libraries/directories", lambda route: route.fulfill(json={"directories": []}))
    page.get_by_role("link", name="Libraries", exact=True).click()
    expect(page.get_by_text("FACECONE_LIBRARY_ROOTS")).to_be_visible()
    expect(page.get_by_role("button", name="Add a library")).to_have_count(0)
