import re
from urllib.parse import parse_qs, urlsplit

import av
from playwright.sync_api import expect

from tests.e2e.web.inputs import NAMES, to_file_payloads
from tests.support.api_client import assert_success, write_clip
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def add_person(page, legend, name):
    page.get_by_role("group", name=legend).get_by_role("button", name="Add a person").click()
    page.locator(".person-option", has_text=name).click()


def scan_and_keep(server, path):
    upload = {"file": (path.name, path.read_bytes())}
    return assert_success(server.post("scans", params={"wait": True, "keep": True}, files=upload))


def download_file(session, role):
    with session.page.expect_download() as download:
        session.page.get_by_role("dialog").get_by_role(role, name="Download").first.click()
    return download.value.path()


def test_search_finds_people_exports_them_and_renders_copies(session, server, tmp_path):
    session.expected_errors += ["status of 422", "status of 404"]
    ada, bo = server.enroll(NAMES[0], 1), server.enroll("Bo", 2)
    film = scan_and_keep(server, write_clip(tmp_path / "film.mp4", (1,), (1, 2), numbers=(6,)))
    photo = tmp_path / "pair.jpg"
    photo.write_bytes(encode_jpeg(compose_scene(load_orl_face(1, 7), load_orl_face(2, 7))))
    scan_and_keep(server, photo)
    page = session.open_page("/search")
    tiles, dialog = page.locator("a.tile"), page.get_by_role("dialog")
    expect(tiles).to_have_count(4)
    for name in (NAMES[0], "Bo"):
        add_person(page, "All of these", name)
    expect(tiles.first).to_contain_text("0:02 to 0:04")
    assert parse_qs(urlsplit(page.url).query)["all"] == [ada["id"], bo["id"]]
    page.reload()
    expect(tiles).to_have_count(2)
    expect(tiles.first).to_have_attribute("href", re.compile(rf"id={film['id']}&.*t=2"))
    session.check_layout("search")

    session.click_button("Export")
    expect(dialog.get_by_label("CSV")).to_have_count(0)
    dialog.get_by_label("frame rate (optional)").fill("50")
    session.click_button("Download")
    expect(dialog.get_by_role("alert")).to_contain_text("No video matches")
    dialog.get_by_label("frame rate (optional)").clear()
    assert "film.mp4" in download_file(session, "button").read_text()
    expect(dialog).to_contain_text("photos have no duration")
    session.check_layout("export")
    page.keyboard.press("Escape")
    session.click_button("Highlight reel")
    session.click_button("Make the reel")
    expect(dialog.locator("video")).to_be_visible()
    page.reload()
    session.click_button("Downloads")
    expect(dialog).to_contain_text(f"Highlight reel of {NAMES[0]} and Bo")
    with av.open(download_file(session, "link")) as reel:
        assert 2 <= reel.duration / av.time_base <= 3
    page.keyboard.press("Escape")

    page.get_by_label("Captured from").fill("last year")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Enter dates as")).to_be_visible()
    page.get_by_role("link", name="By photo").click()
    upload = "files", (photo.name, photo.read_bytes())
    page.locator("main input[type=file]").set_input_files(to_file_payloads(upload))
    page.get_by_role("radio", name="Face 2 from the left").check()
    expect(page.locator("section > ul strong")).to_have_text(["Bo", "Bo"])

    session.open_page(f"/people?id={bo['id']}")
    session.click_button("Redact")
    dialog.get_by_label("pair.jpg").check()
    session.check_layout("redaction")
    session.click_button("Make the copy")
    expect(dialog.get_by_alt_text("Preview")).to_have_js_property("naturalWidth", 640)
    expect(dialog).to_contain_text("Redacted copy of pair.jpg, hiding Bo")
    page.keyboard.press("Escape")
    session.click_button("Redact")
    dialog.get_by_label("film.mp4").check()
    session.click_button("Make the copy")
    dialog.get_by_role("button", name=re.compile("Cancel|Delete")).click()
    expect(dialog).to_contain_text(re.compile("Canceled|Deleted"))
    assert [render["kind"] for render in server.list_items("renders")] == ["redaction", "reel"]
