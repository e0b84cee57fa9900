import re

import numpy as np
from playwright.sync_api import expect

from tests.e2e.web.inputs import NAMES, to_file_payloads
from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    wait_until,
    write_clip,
)
from tests.support.mock_cameras import serve_mjpeg_camera
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face

SCROLL_UNTIL_TEXT = """([selector, text]) => {
  const scroller = document.querySelector(selector);
  scroller.scrollTop = scroller.scrollHeight;
  return scroller.textContent.includes(text);
}"""


def make_group_upload(*people, number):
    scene = compose_scene(*(load_orl_face(person, number) for person in people))
    return "files", ("group.jpg", encode_jpeg(scene))


def list_face_counts(server):
    return [(person["name"], person["face_count"]) for person in server.list_items("people")]


def fill_enrollment(session, name, *uploads):
    session.click_button("Add a person" if name else "Add photos")
    if name:
        session.page.get_by_label("Name", exact=True).fill(name)
    session.page.locator("dialog input[type=file]").set_input_files(to_file_payloads(*uploads))


def test_enrollment_asks_about_faces_duplicates_and_namesakes_before_saving(session, server):
    session.expected_errors.append("status of 409")
    page = session.open_page("/people")
    fill_enrollment(session, "Ada", make_group_upload(2, 1, number=1), *make_photo_uploads(1, 2))
    session.click_button("Save")
    expect(page.get_by_text("Choose a face in group.jpg")).to_be_visible()
    assert list_face_counts(server) == []
    page.get_by_role("radio", name="Face 2 from the left").check()
    session.check_layout("face-choice")
    session.click_button("Save")
    expect(page.locator(".tile")).to_have_text("Ada2 faces")
    assert get_person_name(server.identify(1)) == "Ada"

    fill_enrollment(session, "Bea", *make_photo_uploads(1, 3))
    session.click_button("Save")
    expect(page.get_by_role("dialog", name="Is this Ada?").locator("img")).to_have_count(2)
    assert list_face_counts(server) == [("Ada", 2)]
    session.click_button("Add to Ada")
    expect(page.locator(".tile")).to_have_text("Ada3 faces")

    for name, person in (("ada", 3), ("Ada", 2)):
        fill_enrollment(session, name, *make_photo_uploads(person, 1))
        session.click_button("Save")
        session.click_button("This is a different person")
        expect(page.locator("dialog")).to_have_count(0)
    ids = [person["id"] for person in server.list_items("people")]
    expected = [f"Ada#{ids[0]} · 3 faces", f"ada#{ids[1]} · 1 face", f"Ada#{ids[2]} · 1 face"]
    expect(page.locator(".tile")).to_have_text(expected)
    page.locator(".tile").last.click()
    fill_enrollment(session, None, make_group_upload(2, 1, number=4))
    page.get_by_role("radio", name="Face 1 from the left").check()
    session.click_button("Save")
    expect(page.get_by_text(f"Ada (#{ids[2]}) has 2 faces.")).to_be_visible()


def test_people_list_and_picker_reach_everybody_with_few_elements(session, server):
    vectors = np.random.default_rng(0).normal(size=(400, 1, 128))
    server.import_people(**{f"Extra {index:03}": row for index, row in enumerate(vectors)})
    for person, name in enumerate(NAMES, 1):
        server.enroll(name, person)
    page = session.open_page("/people")
    tiles = page.locator(".tile strong")
    expect(tiles.first).to_be_visible()
    page.wait_for_function(SCROLL_UNTIL_TEXT, arg=["html", NAMES[-1]])
    assert tiles.all_text_contents()[-3:] == NAMES
    assert tiles.count() < 100
    expect(page.locator(".tile img[src]")).to_have_count(len(NAMES))
    tiles.last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(NAMES[-1])
    page.go_back()
    expect(tiles.filter(has_text=NAMES[-1])).to_be_in_viewport()
    page.get_by_label("Search by name").fill("李")
    expect(tiles).to_have_text(["李雷"])
    session.check_layout("people")
    tiles.click()
    session.click_button("Merge")
    options = page.locator(".person-option")
    expect(options.first).to_contain_text("Extra 000")
    page.wait_for_function(SCROLL_UNTIL_TEXT, arg=[".person-options", NAMES[-1]])
    assert options.locator("strong").all_text_contents()[-2:] == [NAMES[0], NAMES[2]]
    assert options.count() < 30
    session.check_layout("picker")
    page.get_by_label("Name", exact=True).fill("a/b")
    page.keyboard.press("Enter")
    expect(page.get_by_text("look like two different people")).to_be_visible()
    expect(page.locator(".face-comparison img")).to_have_count(2)
    session.check_layout("merge")
    session.click_button("Merge anyway")
    expect(page.locator(".heading").first).to_contain_text("10 faces")


def test_person_page_links_splits_renames_and_erases(session, server, tmp_path):
    session.expected_errors.append("status of 409")
    person_id = server.enroll("Ada", 1)["id"]
    page = session.open_page(f"/people?id={person_id}")
    page.get_by_role("button", name="Remove face").first.click()
    session.click_button("Remove", "dialog")
    expect(page.get_by_text("4 faces")).to_be_visible()
    session.click_button("Erase")
    expect(page.get_by_text("erased for good")).to_be_visible()
    upload = {"file": ("a.mp4", write_clip(tmp_path / "a.mp4", (2,), (1,)).read_bytes())}
    scan = assert_success(server.post("scans", params={"wait": True, "keep": True}, files=upload))
    session.click_button("Erase", "dialog")
    expect(page.get_by_label("Erase them too")).to_be_visible()
    expect(page.locator("dialog").get_by_role("link")).to_have_text("a.mp4")
    expect(page.locator("dialog")).not_to_contain_text("tracks")
    session.check_layout("erase")

    with serve_mjpeg_camera(compose_scene(load_orl_face(1, 7), scale=2)) as camera:
        assert_success(server.post("cameras", json={"name": "Door", "url": camera.url}))
        wait_until(lambda: server.list_items("events/recent", person_id=person_id))
    [visit] = wait_until(lambda: server.list_items("tracks", source_kind="camera"))
    correction = {"person_id": person_id}
    assert_success(server.post(f"tracks/{scan['tracks'][0]['id']}/corrections", json=correction))
    page.reload()
    cards = page.locator(".appearances a")
    expect(cards.first).to_have_attribute("href", re.compile(f"^/scans.*id={scan['id']}&t=0&"))
    expect(cards.last).to_have_attribute("href", re.compile(f"^/events.*track_id={visit['id']}$"))
    session.check_layout("person")

    session.click_button("Split")
    page.get_by_label("Name of the new person").fill("Bea")
    page.get_by_label("a.mp4, 0:00").check()
    session.check_layout("split")
    session.click_button("Split", "dialog")
    expect(cards.first).to_have_attribute("href", re.compile(r"&t=(2|1\.9)"))
    session.click_button("Rename")
    page.get_by_label("Name", exact=True).fill("Bea")
    page.keyboard.press("Enter")
    session.click_button("This is a different person")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Bea (#{person_id})")

    session.click_button("Erase")
    page.get_by_label("Keep them, without the name").check()
    page.get_by_label("Delete these uploaded files too").check()
    session.click_button("Erase", "dialog")
    expect(page.get_by_text("1 person")).to_be_visible()
    scan = assert_success(server.get(f"scans/{scan['id']}"))
    assert list(map(get_person_name, scan["tracks"])) == ["Bea", None]
    assert not scan["kept_upload"]
