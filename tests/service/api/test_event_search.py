import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from facecone_service.db.database import open_database
from facecone_service.settings import Settings
from tests.released.snapshots import read_compressed
from tests.support.api_client import assert_success, get_person_name, parse_problem
from tests.support.fake_camera import FakeCamera
from tests.support.samples import compose_scene
from tests.support.simulated_camera import SimulatedCamera


def list_event_ids(api, **filters):
    return [event["id"] for event in api.list_items("events/recent", **filters)]


def list_current_names(api, **filters):
    events = api.list_items("events/recent", oldest_first=True, **filters)
    return [event["current_person"] and event["current_person"]["name"] for event in events]


def format_time(age):
    return (datetime.now(UTC) - timedelta(seconds=age)).isoformat()


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_filters_select_events_and_combine_with_paging(start_api, database, request):
    is_postgres = database == "postgres"
    api = start_api(database_url=request.getfixturevalue("postgres_url") if is_postgres else None)
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    ada_id = api.enroll("Ada", 1)["id"]
    door, shed, other_gallery_camera = FakeCamera(api), FakeCamera(api), FakeCamera(api, "other")
    stranger_id = door.add_event(age=300)
    foreign_id = other_gallery_camera.add_event(age=200)
    door.add_scan_event()
    known_id = door.add_event("known", age=100, person_id=int(ada_id))
    delayed_id = shed.add_event("ended", age=500)
    ended_id = shed.add_event("ended", age=200)
    door_track_id = assert_success(api.get(f"events/{known_id}"))["track_id"]
    for filters, expected_ids in [
        ({}, [ended_id, delayed_id, known_id, stranger_id]),
        ({"person_id": ada_id}, [known_id, stranger_id]),
        ({"person_id": ada_id, "camera_id": shed.id}, []),
        ({"camera_id": shed.id}, [ended_id, delayed_id]),
        ({"camera_id": other_gallery_camera.id}, []),
        ({"track_id": door_track_id, "kind": "known"}, [known_id]),
        ({"kind": ["stranger", "known"]}, [known_id, stranger_id]),
        ({"since": format_time(250)}, [ended_id, known_id]),
        ({"until": format_time(250)}, [delayed_id, stranger_id]),
        ({"since": format_time(350), "until": format_time(150)}, [ended_id, stranger_id]),
        ({"since": format_time(0)}, []),
        ({"visits": True}, [stranger_id]),
        ({"after": delayed_id, "limit": 1}, [known_id]),
        ({"after": stranger_id, "limit": 2, "oldest_first": True}, [known_id, delayed_id]),
    ]:
        assert list_event_ids(api, **filters) == expected_ids, filters
    for event_id in (foreign_id, int(foreign_id) + 1, "x"):
        assert parse_problem(api.get(f"events/{event_id}")) == (404, "unknown_event")
    for params in (
        {"kind": "scan_done"},
        {"since": "2026-03-02T08:00:00"},
        {"since": format_time(0), "until": format_time(1)},
    ):
        assert parse_problem(api.get("events/recent", params=params)) == (422, "bad_request")


def test_current_person_follows_naming_undo_enrollment_and_erasure(api):
    camera = SimulatedCamera(api).record_scene(1, seconds=3)
    [event] = api.list_items("events/recent")
    track_path = f"tracks/{event['track_id']}"
    assert not event["track_ended"]
    assert event["frame_size"] == list(compose_scene().shape[1::-1])
    response = api.post(f"{track_path}/name", json={"name": "Ada"})
    assert parse_problem(response) == (409, "track_open")
    assert parse_problem(api.get(track_path)) == (404, "unknown_track")
    assert "still open" in api.get(track_path).json()["detail"]

    camera.record_scene().record_visit(7).record_visit(1)
    response = api.post(f"{track_path}/name", json={"name": "Ada"})
    person_id = assert_success(response)["id"]
    assert list_current_names(api, visits=True) == ["Ada", None, "Ada"]
    assert list_current_names(api, person_id=person_id) == ["Ada"] * 4
    assert not any(map(get_person_name, api.list_items("events/recent")))
    assert_success(api.post(f"history/{response.headers['Facecone-History-Id']}/undo"))
    assert list_current_names(api) == [None] * 6

    person_id = api.enroll("Bo", 7)["id"]
    camera.record_visit(7)
    assert list_current_names(api, visits=True) == [None, "Bo", None, "Bo"]
    assert_success(api.delete(f"people/{person_id}", params={"tracks": "keep"}))
    assert list_current_names(api, visits=True) == [None] * 3
    assert list_event_ids(api, person_id=person_id) == []
    assert "Bo" not in api.get("events/recent").text


def test_upgrade_gives_released_snapshots_their_camera_frame_size(tmp_path):
    path = tmp_path / "facecone.db"
    path.write_bytes(read_compressed("store.sqlite"))
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute("""UPDATE cameras SET health = '{"width": 1920, "height": 1080}'""")
        open_database(Settings(data_dir=tmp_path)).close()
        rows = connection.execute("SELECT snapshot IS NOT NULL, frame_size FROM events")
        assert set(rows) == {(1, "[1920, 1080]"), (0, None)}
