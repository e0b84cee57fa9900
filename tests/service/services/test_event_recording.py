import cv2
import numpy as np
import pytest

from facecone.search import Searcher, cooccurrence
from facecone_service.db.tables import faces
from facecone_service.services import live_identification, matching
from tests.support.api_client import (
    assert_success,
    get_person_name,
    run_command,
    wait_until,
)
from tests.support.samples import compose_scene, load_orl_face
from tests.support.simulated_camera import RETENTION_SECONDS, SimulatedCamera
from tests.support.store_access import read_column


def list_events(api, track_id=None):
    """Return the kind and person name of each event, or of one track's, oldest first."""
    return [
        (event["kind"], get_person_name(event))
        for event in api.list_items("events/recent")[::-1]
        if track_id in (None, event["track_id"])
    ]


def merge_people(api, person, other_person):
    request_body = {"other_id": other_person["id"]}
    return assert_success(api.post(f"people/{person['id']}/merge", json=request_body))


def test_known_event_is_immediate_and_stranger_event_is_delayed(api):
    api.enroll("Ada", 1)
    camera = SimulatedCamera(api).record_scene(1, 7, seconds=0.6)
    assert list_events(api) == [("known", "Ada")]
    camera.record_scene(1, 7)
    assert list_events(api) == [("known", "Ada"), ("stranger", None)]
    camera.record_scene()
    assert set(list_events(api)[2:]) == {("ended", "Ada"), ("ended", None)}
    assert api.get("events/1/snapshot").content.startswith(b"\xff\xd8")
    tracks = {(get_person_name(track), track["source"]) for track in api.list_items("tracks")}
    assert tracks == {("Ada", "Door"), (None, "Door")}
    assert [group["size"] for group in api.list_items("groups")] == [1]


def test_name_change_on_open_track_causes_event(api):
    camera = SimulatedCamera(api).record_scene(1, seconds=3)
    ada = api.enroll("Ada", 1)
    camera.record_scene(1, seconds=1)
    assert list_events(api) == [("stranger", None), ("known", "Ada")]
    merged_name = merge_people(api, api.enroll("Bo", 2), ada)["name"]
    camera.record_scene(1, seconds=1)
    assert list_events(api)[2:] == [("changed", merged_name)]


def test_return_within_cooldown_stores_track_without_events(api):
    api.enroll("Ada", 1)
    camera = SimulatedCamera(api, cooldown=6)
    for _ in range(3):
        camera.record_visit(1)
    assert list_events(api) == [("known", "Ada"), ("ended", "Ada")] * 2
    assert len(api.list_items("tracks", status="known")) == 3


def test_name_suppressed_by_cooldown_is_retracted_without_event(api):
    api.enroll("Ada", 1)
    camera = SimulatedCamera(api, cooldown=60).record_visit(1).record_scene(1)
    api.enroll("Her twin", 1, allow_duplicate=True)
    camera.record_scene(1)
    assert list_events(api) == [("known", "Ada"), ("ended", "Ada")]


def test_cooldown_does_not_suppress_retraction_of_stranger_event(api):
    ada = api.enroll("Ada", 1)
    camera = SimulatedCamera(api, cooldown=60).record_visit(1).record_scene(7, seconds=3)
    merge_people(api, ada, api.enroll("Also Ada", 7))
    camera.record_visit(7)
    assert list_events(api)[2:] == [("stranger", None), ("known", "Ada"), ("ended", "Ada")]


def test_new_recorder_ends_tracks_that_crashed_one_left_open(api):
    api.enroll("Ada", 1)
    SimulatedCamera(api).record_scene(1).restart_recorder()
    assert list_events(api) == [("known", "Ada"), ("ended", "Ada")]
    assert [get_person_name(track) for track in api.list_items("tracks")] == ["Ada"]


def test_recorder_continues_after_gallery_changes_model(api):
    api.enroll("Ada", 2)
    camera = SimulatedCamera(api).record_scene(2)
    run_command("reindex", "--model", "classic")
    camera.record_visit(2)
    assert [track["model"] for track in api.list_items("tracks")] == ["classic"] * 2


@pytest.mark.parametrize(("tracks_option", "expected_event_count"), [("keep", 3), ("erase", 0)])
def test_deleting_person_removes_name_and_snapshot_from_events(
    api, tracks_option, expected_event_count
):
    ada = api.enroll("Ada", 1)
    SimulatedCamera(api).record_visit(1).record_scene(1)
    assert_success(api.delete(f"people/{ada['id']}", params={"tracks": tracks_option}))
    events = api.list_items("events/recent")
    assert len(events) == expected_event_count
    assert not any(event["person"] or event["snapshot"] for event in events)


@pytest.mark.parametrize("cooldown", [0, 60])
def test_open_track_of_erased_person_is_not_stored_again(api, cooldown):
    ada = api.enroll("Ada", 1)
    camera = SimulatedCamera(api, cooldown).record_visit(1).record_scene(1)
    assert_success(api.delete(f"people/{ada['id']}", params={"tracks": "erase"}))
    camera.record_visit(1)
    assert list_events(api) == []
    assert read_column(api, faces.c.id) == []


@pytest.mark.parametrize("cooldown", [0, 60])
def test_erasure_finds_open_track_that_only_source_cohort_names(api, monkeypatch, cooldown):
    ada, identify = api.enroll("Ada", 1), Searcher.identify

    def identify_only_with_cohort(searcher, faces, cohort=None, excluded_ids=(), **options):
        excluded_ids = excluded_ids if cohort else [int(ada["id"])]
        return identify(searcher, faces, cohort=cohort, excluded_ids=excluded_ids, **options)

    monkeypatch.setattr(Searcher, "identify", identify_only_with_cohort)
    camera = SimulatedCamera(api, cooldown).record_visit(7).record_visit(1).record_scene(1)
    assert_success(api.delete(f"people/{ada['id']}", params={"tracks": "erase"}))
    camera.record_visit(1)
    assert len(set(read_column(api, faces.c.track_id))) == 1


def test_tracks_and_their_events_expire_after_retention_period(api):
    camera = SimulatedCamera(api)
    camera.time -= RETENTION_SECONDS + 60
    camera.record_visit(7)
    camera.time += 3_600
    camera.record_visit(7)
    wait_until(lambda: len(list_events(api)) == 2 and len(api.list_items("tracks")) == 1)


def test_track_named_only_by_final_decision_causes_known_event(api, monkeypatch):
    monkeypatch.setattr(live_identification, "compute_fpir_fraction", lambda _: 1e-200)
    api.enroll("Ada", 1)
    camera = SimulatedCamera(api).record_scene(1)
    assert list_events(api) == []
    camera.record_scene()
    assert list_events(api) == [("known", "Ada"), ("ended", "Ada")]
    assert [get_person_name(track) for track in api.list_items("tracks")] == ["Ada"]


def test_track_that_crashed_recorder_left_open_gets_event_for_final_name(api):
    camera = SimulatedCamera(api).record_scene(1, seconds=3)
    api.enroll("Ada", 1)
    camera.restart_recorder()
    assert list_events(api) == [("stranger", None), ("known", "Ada"), ("ended", "Ada")]


@pytest.mark.parametrize(
    ("open_fraction", "expected_events"),
    [
        (0.25, [("ended", None)]),
        (1e-200, [("known", "Ada"), ("ended", "Ada"), ("changed", None)]),
    ],
)
def test_events_agree_with_archive_on_track_that_loses_identity_conflict(
    api, monkeypatch, open_fraction, expected_events
):
    """The weaker of two matches leaves first. The other is named while open, or only at its end."""
    monkeypatch.setattr(cooccurrence, "_is_confident", lambda _: False)
    monkeypatch.setattr(live_identification, "compute_fpir_fraction", lambda _: open_fraction)
    api.enroll("Ada", 1)
    scene = compose_scene(load_orl_face(1, 7), load_orl_face(1, 1))
    right_face_scene = scene.copy()
    right_face_scene[:, :320] = scene[0, 0]
    camera = SimulatedCamera(api).record_image(scene, seconds=1)
    camera.record_image(right_face_scene, seconds=2).record_scene()
    loser, winner = sorted(api.list_items("tracks"), key=lambda track: track["end"])
    assert (get_person_name(loser), get_person_name(winner)) == (None, "Ada")
    assert list_events(api, loser["id"]) == expected_events
    assert list_events(api, winner["id"]) == [("known", "Ada"), ("ended", "Ada")]


@pytest.mark.parametrize("seconds", [1, 1.6])
def test_snapshot_of_stranger_who_has_left_shows_best_frame(api, seconds):
    """The `stranger` event comes at the end of the shorter track, and during the longer one."""
    sharp_scene = compose_scene(load_orl_face(7, 7))
    blurred_scene = cv2.GaussianBlur(sharp_scene, (0, 0), 2)
    camera = SimulatedCamera(api).record_image(sharp_scene, seconds=0.2)
    camera.record_image(blurred_scene, seconds).record_scene()
    assert list_events(api) == [("stranger", None), ("ended", None)]
    jpeg = np.frombuffer(api.get("events/1/snapshot").content, np.uint8)
    snapshot = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    assert cv2.PSNR(snapshot, sharp_scene) > max(40, cv2.PSNR(snapshot, blurred_scene))


def test_archive_matches_camera_track_at_final_fraction_of_fpir(api, monkeypatch):
    monkeypatch.setattr(matching, "FINAL_FPIR_FRACTION", 1e-200)
    api.enroll("Ada", 1)
    SimulatedCamera(api).record_visit(1)
    assert list_events(api) == [("known", "Ada"), ("changed", None), ("ended", None)]
    api.enroll("Her twin", 1, allow_duplicate=True)
    assert [track["reason"] for track in api.list_items("tracks")] == ["no_match"]
