"""A restore brings back erased data only on request."""

import pytest

from facecone.errors import ConflictError
from tests.support.api_client import assert_success, get_person_name, run_command, write_clip

COLLECTIONS = ("people", "tracks", "scans", "cameras", "webhooks")


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "store.backup"


def list_ids(api):
    ids = {name: sorted(item["id"] for item in api.list_items(name)) for name in COLLECTIONS}
    faces = [
        face["id"] for person in ids["people"] for face in api.list_items(f"people/{person}/faces")
    ]
    galleries = [gallery["name"] for gallery in api.list_items("/v1/galleries")]
    return ids | {"faces": faces, "galleries": galleries}


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_restore_requires_policy_for_each_kind_of_erased_data(
    dialect, request, monkeypatch, start_api, backup_path, tmp_path
):
    if dialect == "postgresql":
        monkeypatch.setenv("FACECONE_DATABASE_URL", request.getfixturevalue("postgres_url"))
    api = start_api()
    ada, bo = api.enroll("Ada", 1), api.enroll("Bo", 2)
    track = api.scan(write_clip(tmp_path / "door.mp4", (3,), (2,), numbers=(6,)))["tracks"][0]
    scan = api.scan(write_clip(tmp_path / "gate.mp4", (4,), numbers=(6,)))
    camera_body = {"name": "door", "url": "rtsp://127.0.0.1:9/door", "enabled": False}
    camera = assert_success(api.post("cameras", json=camera_body))
    webhook = assert_success(api.post("webhooks", json={"url": "http://127.0.0.1:9"}))
    assert_success(api.post("/v1/galleries", json={"name": "old"}))
    face = api.list_items(f"people/{bo['id']}/faces")[0]
    ids_at_backup = list_ids(api)
    run_command("backup", backup_path)
    for path in [
        f"people/{ada['id']}",
        f"people/{bo['id']}/faces/{face['id']}",
        f"tracks/{track['id']}",
        f"scans/{scan['id']}",
        f"cameras/{camera['id']}",
        f"webhooks/{webhook['id']}",
        "/v1/galleries/old",
    ]:
        assert_success(api.delete(path))
    ids_after_erasure = list_ids(api)

    with pytest.raises(ConflictError, match="--erased skip") as error:
        run_command("restore", backup_path, "--replace")
    for name in (*COLLECTIONS, "faces", "galleries"):
        assert f"{name}: 1" in str(error.value)

    for _ in range(2):  # the tombstones outlive a restore
        run_command("restore", backup_path, "--replace", "--erased", "skip")
        assert list_ids(api) == ids_after_erasure
    assert (get_person_name(api.identify(1)), get_person_name(api.identify(2))) == (None, "Bo")

    run_command("restore", backup_path, "--replace", "--erased", "restore")
    assert list_ids(api) == ids_at_backup
    assert get_person_name(api.identify(1)) == "Ada"
    assert run_command("restore", backup_path, "--replace").exit_code == 0


def test_restore_skips_person_who_was_merged_and_then_erased(api, backup_path):
    ada, bo = api.enroll("Ada", 1), api.enroll("Bo", 2)
    run_command("backup", backup_path)
    assert_success(api.post(f"people/{ada['id']}/merge", json={"other_id": bo["id"]}))
    assert_success(api.delete(f"people/{ada['id']}"))
    run_command("restore", backup_path, "--erased", "skip")
    assert api.list_items("people") == []


def test_restore_skips_track_that_was_erased_after_rescan(api, backup_path, tmp_path):
    run_command("scan", clip := write_clip(tmp_path / "door.mp4", (1,), numbers=(6,)))
    run_command("backup", backup_path)
    run_command("scan", clip, "--again")
    assert_success(api.delete(f"tracks/{api.list_items('tracks')[0]['id']}"))
    run_command("restore", backup_path, "--replace", "--erased", "skip")
    assert (len(api.list_items("scans")), api.list_items("tracks")) == (1, [])


def test_restore_skips_scan_that_was_deleted_after_rescan(api, backup_path, tmp_path):
    run_command("scan", clip := write_clip(tmp_path / "door.mp4", (1,), numbers=(6,)))
    run_command("backup", backup_path)
    assert_success(api.delete(f"scans/{api.scan(clip)['id']}"))  # a duplicate: the content remains
    assert run_command("restore", backup_path, "--replace").exit_code == 0
    run_command("scan", clip, "--again")
    assert_success(api.delete(f"scans/{api.list_items('scans')[0]['id']}"))
    run_command("restore", backup_path, "--replace", "--erased", "skip")
    assert (api.list_items("scans"), api.list_items("tracks")) == ([], [])


def test_restore_from_unrelated_store_ignores_equal_ids(
    start_api, backup_path, tmp_path, monkeypatch
):
    start_api().enroll("Ada", 1)
    run_command("backup", backup_path)
    monkeypatch.setenv("FACECONE_DATA_DIR", str(tmp_path / "other"))
    other_api = start_api()
    assert_success(other_api.delete(f"people/{other_api.enroll('Bo', 2)['id']}"))
    run_command("restore", backup_path)
    assert [person["name"] for person in other_api.list_items("people")] == ["Ada"]
