import pytest
from sqlalchemy import select, update

from facecone_service.db import tables
from facecone_service.services import clustering
from tests.support.api_client import (
    assert_success,
    get_person_name,
    parse_problem,
    run_command,
    write_clip,
)

ADA, BEN, CY = 1, 2, 3


@pytest.fixture
def scan_clip(api, tmp_path):
    return lambda name, *shots, **options: api.scan(
        write_clip(tmp_path / f"{name}.mp4", *shots, **options)
    )


@pytest.fixture
def groups(api, scan_clip):
    """The groups of Ada, who is in three tracks, and of Ben, who shares a shot with her."""
    scan_clip("one", (ADA,), (ADA, BEN), numbers=(6, 7))
    scan_clip("two", (ADA,), numbers=(8, 9))
    return api.list_items("groups")


def list_group_sizes(api, **params):
    return [group["size"] for group in api.list_items("groups", **params)]


def list_track_ids(api, group):
    return [track["id"] for track in api.list_items("tracks", group_id=group["id"])]


def test_groups_span_files_sort_by_size_and_gain_new_tracks(api, groups, scan_clip):
    ada, ben = groups
    assert [(group["size"], group["sources"]) for group in groups] == [(3, 2), (1, 1)]
    assert ada["seconds"] == pytest.approx(6, abs=0.7)
    assert api.get(f"faces/{ada['face_ids'][0]}").headers["content-type"] == "image/jpeg"
    assert list_group_sizes(api, min_size=2) == [3]

    scan_clip("three", (CY,), (ADA,), numbers=(4, 5))
    assert assert_success(api.get(f"groups/{ada['id']}"))["size"] == 4
    first_page = assert_success(api.get("groups", params={"limit": 2}))
    assert [group["id"] for group in first_page["items"]] == [ada["id"], ben["id"]]
    assert list_group_sizes(api, after=first_page["next"]) == [1]


def test_cooccurring_tracks_never_share_group(api, scan_clip):
    scan_clip("twins", (ADA, ADA), numbers=(6,))
    group, other = api.list_items("groups")
    response = api.post(f"groups/{group['id']}/merge", json={"other_id": other["id"]})
    assert parse_problem(response) == (409, "shared_frame")
    assert list_group_sizes(api) == [1, 1]


def test_name_group_enrolls_person_who_outlives_scans(api, groups):
    ada, ben = groups
    member_ids = list_track_ids(api, ada)
    person = assert_success(
        api.post(f"groups/{ada['id']}/name", json={"name": "Ada", "external_id": "a"})
    )
    assert person["external_id"] == "a"
    assert person["face_count"] >= 4
    assert [track["id"] for track in api.list_items("tracks", person_id=person["id"])] == member_ids
    assert api.list_items("groups") == [ben]
    assert "enroll" in [record["action"] for record in api.list_items("/v1/audit")]

    for scan in api.list_items("scans"):
        assert_success(api.delete(f"scans/{scan['id']}"))
    assert get_person_name(api.identify(ADA)) == "Ada"
    assert api.list_items("groups") == []
    with api.services.database.begin_read() as uow:
        assert not uow.execute(select(tables.groups)).all()


def test_name_group_adds_faces_to_existing_person(api, groups):
    cy = api.enroll("Cy", CY)
    path = f"groups/{groups[1]['id']}/name"
    assert parse_problem(api.post(path, json={"name": "Cy"})) == (409, "person_exists")
    assert parse_problem(api.post(path, json={"person_id": "99"})) == (404, "unknown_person")
    assert parse_problem(api.post(path, json={})) == (422, "bad_request")
    person = assert_success(api.post(path, json={"person_id": cy["id"]}))
    assert person["face_count"] > cy["face_count"]
    assert len(api.list_items("tracks", person_id=cy["id"])) == 1


def test_name_group_rejects_low_quality_faces(api, scan_clip):
    scan_clip("one", (ADA,), numbers=(6,))
    [group] = api.list_items("groups")
    with api.services.database.begin_write() as uow:
        uow.execute(update(tables.faces), {"quality": 0.1})
    response = api.post(f"groups/{group['id']}/name", json={"name": "Ada"})
    assert parse_problem(response) == (422, "poor_face")
    assert api.list_items("people") == []


def test_split_group_persists_until_explicit_merge(api, groups, scan_clip):
    ada, ben = groups
    path, member_ids = f"groups/{ada['id']}", list_track_ids(api, ada)
    for invalid_ids in ([], member_ids, list_track_ids(api, ben)):
        response = api.post(f"{path}/split", json={"track_ids": invalid_ids})
        assert parse_problem(response) == (422, "bad_split")
    new_group = assert_success(api.post(f"{path}/split", json={"track_ids": member_ids[:1]}))
    assert list_track_ids(api, new_group) == member_ids[:1]
    scan_clip("three", (ADA,), numbers=(7, 8))
    assert len(list_group_sizes(api)) == 3
    assert (
        assert_success(api.post(f"{path}/merge", json={"other_id": new_group["id"]}))["size"] == 4
    )
    assert parse_problem(api.get(f"groups/{new_group['id']}")) == (404, "unknown_group")


def test_ignored_group_is_hidden_and_gains_new_tracks(api, groups, scan_clip):
    group = assert_success(api.patch(f"groups/{groups[0]['id']}", json={"ignored": True}))
    assert group["ignored"]
    scan_clip("three", (ADA,), numbers=(7, 8))
    assert (list_group_sizes(api), list_group_sizes(api, ignored=True)) == ([1], [4])


def test_groups_are_isolated_between_galleries(api, groups):
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    assert api.list_items("/v1/galleries/other/groups") == []
    response = api.patch(f"/v1/galleries/other/groups/{groups[0]['id']}", json={"ignored": True})
    assert parse_problem(response) == (404, "unknown_group")


def test_update_groups_discards_stale_clusters(api, scan_clip, monkeypatch):
    scan_clip("one", (ADA,), numbers=(6,))
    gallery = api.services.galleries.get_gallery("default")
    with api.services.store.begin_write(gallery) as uow:
        uow.execute(tables.groups.delete())
        uow.execute(update(tables.matches), {"to_group": True})
    stale_clusters = clustering._compute_clusters(api.services.store, gallery)
    expected_groups = api.list_items("groups")
    monkeypatch.setattr(clustering, "_compute_clusters", lambda *_: stale_clusters)
    assert stale_clusters
    assert api.list_items("groups") == expected_groups


@pytest.mark.parametrize("confirms_other", [False, True])
def test_correction_removes_faces_enrolled_from_misnamed_group(
    api, groups, scan_clip, confirms_other
):
    cy, other = api.enroll("Cy", CY), api.enroll("Di", 4)
    [track_id] = list_track_ids(api, groups[1])
    assert_success(api.post(f"groups/{groups[1]['id']}/name", json={"person_id": cy["id"]}))
    correction = {"person_id": (other if confirms_other else cy)["id"], "is_person": confirms_other}
    assert_success(api.post(f"tracks/{track_id}/corrections", json=correction))
    assert assert_success(api.get(f"people/{cy['id']}"))["face_count"] == cy["face_count"]
    assert get_person_name(scan_clip("three", (BEN,), numbers=(6, 7))["tracks"][0]) is None


def test_reindex_reclusters_tracks(start_api, tmp_path):
    api = start_api(model="classic")
    for number in (1, 4, 7):
        api.scan(write_clip(tmp_path / f"{number}.mp4", (ADA,), numbers=(number,)))
    assert list_group_sizes(api) == [1, 1, 1]
    run_command("reindex", "--model", "sface")
    assert list_group_sizes(api) == [3]


def test_ignored_group_stays_ignored_when_its_file_is_uploaded_again(api, tmp_path):
    clip = write_clip(tmp_path / "one.mp4", (ADA,), (BEN,))
    first_scan = api.scan(clip)
    assert_success(api.patch(f"groups/{api.list_items('groups')[0]['id']}", json={"ignored": True}))
    api.scan(clip)
    assert (list_group_sizes(api), list_group_sizes(api, ignored=True)) == ([1], [1])
    api.delete(f"scans/{first_scan['id']}")
    assert (list_group_sizes(api), list_group_sizes(api, ignored=True)) == ([1], [1])
