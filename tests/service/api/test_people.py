import unicodedata

import numpy as np
import pytest

from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    parse_problem,
    write_clip,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face

BLANK_UPLOAD = ("files", ("wall.jpg", encode_jpeg(np.full((200, 200, 3), 128, np.uint8))))
TEXT_UPLOAD = ("files", ("notes.jpg", b"not an image"))
TWO_FACE_IMAGE = compose_scene(load_orl_face(1, 1), load_orl_face(7, 1))


def test_enroll_and_delete_affect_next_identification(api):
    assert api.identify(1)["status"] == "unknown"
    ada = api.enroll("Ada", 1)
    assert ada["face_count"] == 5
    assert api.identify(1)["person"] == {
        "id": ada["id"],
        "name": "Ada",
        "external_id": ada["external_id"],
    }
    assert_success(api.delete(f"people/{ada['id']}"))
    assert api.identify(1)["candidates"] == []
    assert parse_problem(api.get(f"people/{ada['id']}")) == (404, "unknown_person")


def test_enroll_does_not_reuse_deleted_person_id(api):
    ada = api.enroll("Ada", 1)
    assert_success(api.delete(f"people/{ada['id']}"))
    assert api.enroll("Bo", 2)["id"] != ada["id"]


def test_enroll_lists_rejected_files_with_codes(api):
    files = [*make_photo_uploads(1, 1, 2, 3), BLANK_UPLOAD, TEXT_UPLOAD, *make_photo_uploads(7, 1)]
    ada = assert_success(api.post("people", data={"name": "Ada"}, files=files))
    assert ada["face_count"] == 3
    assert {rejection["file"]: rejection["code"] for rejection in ada["rejected"]} == {
        "wall.jpg": "no_face",
        "notes.jpg": "not_media",
        "7-1.jpg": "other_person",
    }


def test_enroll_accepts_video(api, tmp_path):
    video = write_clip(tmp_path / "ada.mp4", (1,), numbers=(1, 2, 3, 4))
    assert_success(api.post("people", data={"name": "Ada"}, files={"files": video.read_bytes()}))
    assert get_person_name(api.identify(1)) == "Ada"


@pytest.mark.parametrize(
    ("name", "files", "code"),
    [
        ("", make_photo_uploads(1, 1), "bad_request"),
        ("  ", make_photo_uploads(1, 1), "bad_name"),
        ("A\x00B", make_photo_uploads(1, 1), "bad_name"),
        ("Ada", [BLANK_UPLOAD], "no_face"),
        ("Ada", [TEXT_UPLOAD], "not_media"),
        ("Ada", [("files", ("two.jpg", encode_jpeg(TWO_FACE_IMAGE)))], "ambiguous_subject"),
    ],
)
def test_enroll_stores_nothing_for_invalid_input(api, name, files, code):
    assert parse_problem(api.post("people", data={"name": name}, files=files)) == (422, code)
    assert api.list_items("people") == []


def test_enroll_requires_unique_external_id_for_duplicate_name(api):
    api.enroll("Zoë", 1)
    form = {"name": unicodedata.normalize("NFD", "Zoë")}
    response = api.post("people", data=form, files=make_photo_uploads(2, 1))
    assert parse_problem(response) == (409, "person_exists")
    api.enroll("Zoë", 2, external_id="z2")
    form = {"name": "Other", "external_id": "z2"}
    response = api.post("people", data=form, files=make_photo_uploads(3, 1))
    assert parse_problem(response) == (409, "person_exists")


def test_update_person_preserves_omitted_fields(api):
    url = f"people/{api.enroll('Ada', 1, external_id='a1')['id']}"
    assert_success(api.patch(url, json={"metadata": {"floor": 3}}))
    changed = assert_success(api.patch(url, json={"name": "<b>李雷</b>/A"}))
    assert (changed["external_id"], changed["metadata"]) == ("a1", {"floor": 3})
    assert get_person_name(api.identify(1)) == "<b>李雷</b>/A"


def test_add_faces_skips_duplicate_photos(api):
    url = f"people/{api.enroll('Ada', 1)['id']}/faces"
    assert assert_success(api.post(url, files=make_photo_uploads(1, 5, 6, 6)))["face_count"] == 6


def test_list_people_paginates_and_searches_names_literally(api):
    names = ["Zoë Ball", "100% Bo", "Cy"]
    for person, name in enumerate(names, 1):
        assert_success(api.post("people", data={"name": name}, files=make_photo_uploads(person, 1)))
    first_page = assert_success(api.get("people", params={"limit": 2}))
    second_page = assert_success(
        api.get("people", params={"limit": 2, "after": first_page["next"]})
    )
    assert [person["name"] for person in first_page["items"] + second_page["items"]] == names
    assert second_page["next"] is None
    assert [person["name"] for person in api.list_items("people", name="ball ZOE")] == ["Zoë Ball"]
    assert [person["name"] for person in api.list_items("people", name="%")] == ["100% Bo"]


def test_people_are_isolated_between_galleries(api):
    ada = api.enroll("Ada", 1)
    other_path = "/v1/galleries/other"
    assert parse_problem(api.get(f"{other_path}/people")) == (404, "unknown_gallery")
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    match = assert_success(api.post(f"{other_path}/identify", files=make_photo_uploads(1, 6)))
    assert match["candidates"] == []
    assert parse_problem(api.delete(f"{other_path}/people/{ada['id']}")) == (404, "unknown_person")
    updated = assert_success(api.patch(other_path, json={"false_name_rate": 0.01}))
    assert updated["false_name_rate"] == 0.01
    assert_success(api.delete(other_path))
    [gallery] = api.list_items("/v1/galleries")
    assert (gallery["name"], gallery["people"]) == ("default", 1)


def test_allowed_duplicate_warns_that_face_matches_existing_person(api):
    ada = api.enroll("Ada", 1, metadata='{"floor": 3}')
    assert (ada["metadata"], api.enroll("Bo", 2)["warnings"]) == ({"floor": 3}, [])
    fields = {"name": "A. L.", "allow_duplicate": True}
    duplicate = assert_success(api.post("people", data=fields, files=make_photo_uploads(1, 6, 7)))
    assert duplicate["same_face_as"] == {"id": ada["id"], "name": "Ada", "external_id": None}
    assert "Ada" in duplicate["warnings"][0]


def test_add_faces_selects_enrolled_person_in_group_photo(api):
    url = f"people/{api.enroll('Ada', 1)['id']}/faces"
    assert parse_problem(api.post(url, files=make_photo_uploads(7, 1))) == (422, "other_person")
    group_photo = encode_jpeg(compose_scene(load_orl_face(1, 6), load_orl_face(7, 1)))
    assert assert_success(api.post(url, files={"files": group_photo}))["face_count"] == 6
    assert get_person_name(api.identify(7)) is None


def test_merge_people_combines_faces_tracks_and_fields(api, tmp_path):
    ada = api.enroll("Ada", 1, metadata='{"a": 1}')
    other = api.enroll("Bo", 2, external_id="b", metadata='{"a": 2, "b": 2}')
    scan = api.scan(write_clip(tmp_path / "a.mp4", (2,)))
    merged = assert_success(api.post(f"people/{ada['id']}/merge", json={"other_id": other["id"]}))
    assert api.list_items("people") == [merged]
    assert (merged["face_count"], merged["external_id"]) == (10, "b")
    assert merged["metadata"] == {"a": 1, "b": 2}
    assert get_person_name(api.identify(2)) == "Ada"
    assert get_person_name(assert_success(api.get(f"scans/{scan['id']}"))["tracks"][0]) == "Ada"


def test_remove_face_changes_score_and_rejects_last_face(api):
    ada = assert_success(
        api.post("people", data={"name": "Ada"}, files=make_photo_uploads(1, 1, 2))
    )
    url = f"people/{ada['id']}/faces"
    first_id, last_id = (face["id"] for face in api.list_items(url))
    assert api.get(f"faces/{first_id}").content.startswith(b"\xff\xd8")
    original_score = api.identify(1)["score"]
    assert_success(api.delete(f"{url}/{first_id}"))
    assert api.identify(1)["score"] != original_score
    assert parse_problem(api.get(f"faces/{first_id}")) == (404, "unknown_face")
    assert parse_problem(api.delete(f"{url}/{last_id}")) == (409, "last_face")
