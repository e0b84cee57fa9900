"""Large changes are linear, shared between readers, and committed in batches."""

from concurrent.futures import ThreadPoolExecutor

from facecone_service.db import trajectories
from facecone_service.services import groups, rematching
from tests.support.api_client import assert_success, get_person_name, write_clip


def record_calls(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or function(*args))
    return calls


def test_concurrent_readers_share_one_rematch(api, tmp_path, monkeypatch):
    scan = api.scan(write_clip(tmp_path / "door.mp4", (1,), (2,), numbers=(6, 7)))
    assert [track["reason"] for track in scan["tracks"]] == ["empty_gallery"] * 2
    calls = record_calls(monkeypatch, rematching, "match_tracks")
    api.enroll("Ada", 1)
    with ThreadPoolExecutor(8) as pool:
        pages = list(pool.map(api.list_items, ["tracks"] * 8))
    assert len([track_ids for _, track_ids in calls if track_ids]) == 1
    results = {(get_person_name(track), track["reason"]) for page in pages for track in page}
    assert results == {("Ada", "match"), (None, "no_match")}


def test_naming_group_commits_batches_and_compares_only_overlapping_tracks(
    api, tmp_path, monkeypatch
):
    api.scan(write_clip(tmp_path / "door.mp4", *[(1,), ()] * 5, numbers=(6,)))
    [group] = api.list_items("groups")
    monkeypatch.setattr(groups, "CONFIRM_BATCH_SIZE", 2)
    batches = record_calls(monkeypatch, groups, "confirm_tracks")
    comparisons = record_calls(monkeypatch, trajectories, "is_same_face")
    assert_success(api.post(f"groups/{group['id']}/name", json={"name": "Ada"}))
    assert [len(track_ids) for _, track_ids, _ in batches] == [2, 2, 1]
    assert len({id(uow) for uow, *_ in batches}) == 3
    assert [get_person_name(track) for track in api.list_items("tracks")] == ["Ada"] * 5
    assert (comparisons, api.list_items("groups")) == ([], [])
