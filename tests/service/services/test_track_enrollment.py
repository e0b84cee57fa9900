import numpy as np

from tests.support.api_client import assert_success, parse_problem, write_clip
from tests.support.samples import encode_jpeg, load_orl_face


def enroll_photo(api, name, image):
    files = {"files": ("face.jpg", encode_jpeg(image))}
    return assert_success(api.post("people", data={"name": name}, files=files))


def test_only_confirmed_track_contributes_faces_and_only_once(api, tmp_path):
    ada = enroll_photo(api, "Ada", load_orl_face(1, 1))
    [track] = api.scan(write_clip(tmp_path / "door.mp4", (1,)))["tracks"]
    path = f"tracks/{track['id']}"
    assert parse_problem(api.post(f"{path}/enroll")) == (409, "not_confirmed")
    correction = {"person_id": ada["id"], "is_person": True}
    assert_success(api.post(f"{path}/corrections", json=correction))
    assert api.list_items("people")[0]["face_count"] == 1

    initial_score = api.identify(1)["score"]
    face_count = assert_success(api.post(f"{path}/enroll"))["face_count"]
    assert 2 < face_count <= 5
    assert api.identify(1)["score"] > initial_score
    api.post(f"{path}/enroll")
    assert api.list_items("people")[0]["face_count"] == face_count

    assert_success(api.post(f"{path}/corrections", json=correction | {"is_person": False}))
    assert api.list_items("people")[0]["face_count"] == 1


def test_missing_views_shrink_as_poses_are_enrolled(api):
    ada = enroll_photo(api, "Ada", load_orl_face(4, 1))
    assert ada["missing_views"] == ["left", "right"]
    path, turned_face = f"people/{ada['id']}", load_orl_face(4, 10)
    for image, expected in [(turned_face, ["left"]), (np.fliplr(turned_face), [])]:
        files = {"files": ("face.jpg", encode_jpeg(image))}
        assert assert_success(api.post(f"{path}/faces", files=files))["missing_views"] == expected
        assert assert_success(api.get(path))["missing_views"] == expected
