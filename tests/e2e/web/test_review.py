import numpy as np
from playwright.sync_api import expect

from tests.e2e.web.inputs import NAMES
from tests.support.api_client import assert_success, write_clip
from tests.support.samples import encode_jpeg, load_orl_face


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_review_page_resolves_groups_and_unclear_tracks_by_keyboard(session, server, tmp_path):
    session.expected_errors.append("status of 404")
    for name in ("Bo", "Bob"):
        server.enroll(name, 2, allow_duplicate=True)
    server.scan(write_clip(tmp_path / "a.mp4", (1,), (6,), (1,), (7,), (1,), (2,), (9,), (2,)))
    page = session.open_page("/review?view=unclear")
    group_cards, track_cards = page.locator("li[aria-label^=Group]"), page.get_by_label("Is this")
    expect(track_cards).to_have_count(2)
    session.check_layout("review-unclear")
    press_keys(page, "j", "y")
    expect(track_cards).to_have_count(1)
    expect(track_cards).to_be_focused()
    press_keys(page, "x")
    expect(page.get_by_text("No unclear faces")).to_be_visible()

    page.get_by_role("link", name="Without a name").click()
    expect(group_cards.first).to_contain_text("3 tracks")
    group_count = group_cards.count()
    press_keys(page, "j", "o")
    page.get_by_role("checkbox").last.check()
    session.check_layout("review-split")
    session.click_button("Move to a new group")
    expect(group_cards).to_have_count(group_count + 1)
    expect(group_cards.first).to_be_focused()
    press_keys(page, "n")
    page.get_by_label("Name", exact=True).fill(NAMES[0])
    press_keys(page, "Enter")
    expect(group_cards).to_have_count(group_count - 1)  # the split track is recognized too

    press_keys(page, "m", "j", "m")
    expect(page.get_by_role("dialog").locator(".faces")).to_have_count(2)
    press_keys(page, "Enter")
    expect(page.locator(".review-card").first).to_contain_text("2 tracks")
    expect(page.locator(".merge-banner")).to_be_hidden()

    group_cards.first.get_by_role("button", name="Merge").click()
    expect(page.locator(".merge-banner")).to_be_visible()
    [target, *_] = server.list_items("groups", order="evidence")
    assert_success(server.post(f"groups/{target['id']}/name", json={"name": NAMES[1]}))
    group_cards.last.get_by_role("button", name="Merge").click()
    expect(page.locator(".merge-banner")).to_be_hidden()
    expect(page.locator("dialog, .selected")).to_have_count(0)


def test_review_page_pages_and_keeps_its_position_after_undo(session, server, tmp_path):
    faces = [load_orl_face(index % 40 + 1, index // 40 + 1) for index in range(60)]
    photo = tmp_path / "crowd.jpg"
    photo.write_bytes(encode_jpeg(np.vstack([np.hstack(faces[row::6]) for row in range(6)])))
    track_count = len(server.scan(photo)["tracks"])
    assert track_count > 52
    page = session.open_page("/review")
    cards = page.locator(".review-card")
    expect(cards).to_have_count(48)
    cards.last.focus()
    expect(cards).to_have_count(track_count)
    cards.nth(50).focus()
    face_url = cards.nth(50).locator("img").get_attribute("src")
    scroll_position = page.evaluate("scrollY")
    press_keys(page, "m", "i")
    expect(cards).to_have_count(track_count - 1)
    expect(page.locator(".merge-banner")).to_be_hidden()
    expect(cards.nth(50)).to_be_focused()
    press_keys(page, "Control+z")
    expect(cards).to_have_count(track_count)
    expect(page.locator(".review-card:focus img")).to_have_attribute("src", face_url)
    assert abs(page.evaluate("scrollY") - scroll_position) < 100

    press_keys(page, "i")
    expect(cards).to_have_count(track_count - 1)
    page.get_by_role("link", name="Ignored").click()
    expect(cards).to_have_count(1)
    session.check_layout("review-ignored")
    session.click_button("Restore")
    expect(page.get_by_text("Nothing is ignored")).to_be_visible()
