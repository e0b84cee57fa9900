import re

from playwright.sync_api import expect

from tests.e2e.web.inputs import to_file_payloads
from tests.support.api_client import (
    make_photo_uploads,
    write_clip,
)


def test_onboarding_steps_enroll_scan_and_show_named_track(session, tmp_path):
    for path in ("/people", "/scans", "/review", "/live"):
        expect(session.open_page(path).locator(".empty-state").first).to_be_visible()
        session.check_layout(f"empty-{path[1:]}")
    page = session.open_page("/")
    expect(page.get_by_text("Model: sface")).to_be_visible()
    session.check_layout("empty-home")
    session.click_button("Add a person")
    page.get_by_label("Name").fill("Ada")
    non_image_upload = ("files", ("notes.jpg", b"text"))
    session.expected_errors.append("status of 422")
    page.locator("dialog input[type=file]").set_input_files(
        to_file_payloads(*make_photo_uploads(1, 1, 2, 3), non_image_upload)
    )
    session.check_layout("enrollment")
    session.click_button("Save")
    expect(page.get_by_text("Left out: notes.jpg is not")).to_be_visible()
    session.click_button("OK")
    expect(page.get_by_text("1 person is enrolled")).to_be_visible()
    page.get_by_label("Drop a video").set_input_files(
        write_clip(tmp_path / "a.mp4", (7,), (1, 2), (1,))
    )
    page.get_by_role("button", name="Ada, 0:02 to 0:04").click()
    expect(page.locator(".box.known")).to_have_text("Ada")
    assert page.locator("video").evaluate("video => (video.pause(), video.currentTime)") >= 1.9
    expect(page.locator(".candidates")).to_contain_text("Ada")
    expect(page.locator(".details .face").first).to_be_visible()
    session.check_layout("scan")
    session.click_button("Not Ada")
    expect(page.get_by_role("button", name=re.compile("^Ada, "))).to_have_count(1)
    page.reload()
    expect(page.get_by_text("Drop the original here")).to_be_visible()
    session.open_page("/scans").get_by_label("Drop a video").set_input_files(
        to_file_payloads(non_image_upload)
    )
    expect(page.get_by_role("alert")).to_contain_text("notes.jpg")
    session.check_layout("scans-error")
    expect(session.open_page("/docs").get_by_text("/v1/galleries/{gallery}/verify")).to_be_visible()
