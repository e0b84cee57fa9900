from tests.support.api_client import (
    assert_success,
    get_person_name,
    parse_problem,
    run_command,
)
from tests.support.stored_tracks import find_track_path, list_track_names


def correct_track(api, track_path, person, is_person=True):
    correction = {"person_id": person["id"], "is_person": is_person}
    return assert_success(api.post(f"{track_path}/corrections", json=correction))


def test_correction_overrides_model_until_cleared(api, three_shot_video):
    ada, cy = api.enroll("Ada", 1), api.enroll("Cy", 3)
    api.scan(three_shot_video)
    first_path, second_path = find_track_path(api, 1), find_track_path(api, 3)
    assert correct_track(api, first_path, ada, is_person=False)["person"] is None
    assert correct_track(api, second_path, cy)["reason"] == "confirmed"
    api.enroll("Bo", 2)
    assert list_track_names(api) == [None, "Cy", "Ada", None]
    correct_track(api, second_path, ada)
    assert get_person_name(correct_track(api, second_path, ada, is_person=False)) == "Bo"
    assert get_person_name(assert_success(api.delete(f"{first_path}/corrections"))) == "Ada"
    assert parse_problem(api.delete("tracks/999/corrections")) == (404, "unknown_track")


def test_corrections_persist_across_rescan_reindex_and_restore(
    start_api, three_shot_video, tmp_path
):
    api = start_api(model="classic")
    bo, cy = api.enroll("Bo", 2), api.enroll("Cy", 6)
    api.scan(three_shot_video)
    run_command("reindex", "--model", "sface")
    run_command("scan", three_shot_video, "--again")
    correct_track(api, find_track_path(api, 1), cy)
    correct_track(api, find_track_path(api, 3), bo, is_person=False)
    expected_names = ["Cy", None, None, None]
    run_command("scan", three_shot_video, "--again")
    assert (list_track_names(api), len(api.list_items("scans"))) == (expected_names, 1)
    assert [
        get_person_name(track) for track in api.scan(three_shot_video)["tracks"]
    ] == expected_names
    run_command("reindex", "--model", "classic")
    run_command("reindex", "--model", "sface")
    assert list_track_names(api) == expected_names
    run_command("backup", tmp_path / "backup")
    assert_success(api.delete(f"people/{cy['id']}", params={"tracks": "erase"}))
    run_command("restore", tmp_path / "backup", "--replace", "--erased", "restore")
    assert list_track_names(api) == expected_names


def test_confirmation_persists_when_rejected_duplicate_is_merged(api, three_shot_video):
    ada, duplicate = api.enroll("Ada", 1), api.enroll("A. L.", 1, allow_duplicate=True)
    api.scan(three_shot_video)
    correct_track(api, track_path := find_track_path(api, 1), ada)
    correct_track(api, track_path, duplicate, is_person=False)
    merged = assert_success(
        api.post(f"people/{ada['id']}/merge", json={"other_id": duplicate["id"]})
    )
    assert (get_person_name(assert_success(api.get(track_path))), merged["face_count"]) == (
        "Ada",
        5,
    )
