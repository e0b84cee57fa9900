import cv2
import pytest

from tests.support.api_client import assert_success
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def scan_face(api, directory, name, face):
    path = directory / f"{name}.jpg"
    path.write_bytes(encode_jpeg(compose_scene(face)))
    [track] = api.scan(path)["tracks"]
    return track["id"]


def list_ids_by_page(api, path, **params):
    ids, cursor = [], {}
    while True:
        page = assert_success(api.get(path, params={"limit": 1, **params, **cursor}))
        ids += [item["id"] for item in page["items"]]
        if not page["next"]:
            return ids
        cursor = {"after": page["next"]}


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_review_lists_poor_faces_last_and_omits_ignored_tracks(
    dialect, request, start_api, tmp_path
):
    url = request.getfixturevalue("postgres_url") if dialect == "postgresql" else None
    api = start_api(database_url=url)
    for name in ("Bo", "Bob"):
        api.enroll(name, 2, allow_duplicate=True)
    faces = {
        "blurred": cv2.GaussianBlur(load_orl_face(3, 1), (0, 0), 7),
        "ambiguous": load_orl_face(2, 6),
        "also-blurred": cv2.GaussianBlur(load_orl_face(4, 1), (0, 0), 7),
    }
    first_blurred, ambiguous, second_blurred = (
        scan_face(api, tmp_path, *item) for item in faces.items()
    )
    size_order = list_ids_by_page(api, "groups")
    group_ids = {track["id"]: track["group_id"] for track in api.list_items("tracks")}
    assert size_order[0] == group_ids[first_blurred]

    track_order = list_ids_by_page(api, "tracks", order="evidence", status="unclear")
    assert (track_order[0], {*track_order[1:]}) == (ambiguous, {first_blurred, second_blurred})
    group_order = list_ids_by_page(api, "groups", order="evidence")
    assert group_order == [group_ids[track_id] for track_id in track_order]

    assert list_ids_by_page(api, "tracks", order="evidence", needs_review=True) == [ambiguous]
    assert_success(api.patch(f"groups/{group_ids[ambiguous]}", json={"ignored": True}))
    assert api.list_items("tracks", needs_review=True) == []
