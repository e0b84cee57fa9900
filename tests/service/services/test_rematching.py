import pytest

from facecone_service.services import rematching
from tests.support.api_client import (
    assert_success,
    get_person_name,
)
from tests.support.stored_tracks import find_track_path, list_track_names


@pytest.mark.parametrize("max_changed_people", [0, 5_000])
def test_enroll_and_delete_rematch_stored_tracks(
    api, three_shot_video, monkeypatch, max_changed_people
):
    monkeypatch.setattr(rematching, "MAX_CHANGED_PEOPLE", max_changed_people)
    scan = api.scan(three_shot_video)
    three_shot_video.unlink()
    ada = api.enroll("Ada", 1)
    assert list_track_names(api) == ["Ada", None, "Ada", None]
    assert get_person_name(assert_success(api.get(f"scans/{scan['id']}"))["tracks"][0]) == "Ada"
    assert_success(api.delete(f"people/{ada['id']}", params={"tracks": "keep"}))
    assert list_track_names(api) == [None] * 4


def test_deleting_duplicate_person_resolves_ambiguous_track(api, three_shot_video):
    api.scan(three_shot_video)
    api.enroll("Bo", 2)
    duplicate = api.enroll("Bob", 2, allow_duplicate=True)
    assert assert_success(api.get(find_track_path(api, 3)))["reason"] == "close_candidates"
    assert_success(api.delete(f"people/{duplicate['id']}"))
    assert get_person_name(assert_success(api.get(find_track_path(api, 3)))) == "Bo"
