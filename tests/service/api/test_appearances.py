"""GET /appearances, and the capture-date filter."""

import pytest
from sqlalchemy import update

from facecone_service.db import tables
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.services import appearances
from tests.support.api_client import assert_success, parse_problem
from tests.support.fake_camera import FakeCamera
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face
from tests.support.store_access import execute_statement

JUNE_2019, JUNE_2024 = 1_560_000_000, 1_718_000_000


def copy_track_to_camera(api, track_id, start, end):
    camera = FakeCamera(api)
    with api.services.store.begin_write(camera.gallery) as uow:
        tracks, matches = TrackRepository(uow), MatchRepository(uow)
        values = {"start": start, "end": end, "recorded": start, "ended": True, "archived": True}
        values |= {"source_hash": "camera", "boxes": tracks.get_row(track_id).boxes}
        copy_id = tracks.insert_row(camera_id=camera.id, **values)
        matches.replace_decisions({copy_id: matches.get_decisions([track_id])[track_id]})
    return camera.id


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_appearances_combine_people_filter_sources_and_page(
    dialect, request, start_api, three_shot_video, tmp_path, monkeypatch
):
    monkeypatch.setattr(appearances, "MIN_SOURCE_BATCH", 1)
    url = request.getfixturevalue("postgres_url") if dialect == "postgresql" else None
    api = start_api(database_url=url)
    film = api.scan(three_shot_video)
    ada, bo, cy = (api.enroll(*person)["id"] for person in [("Ada", 1), ("Bo", 2), ("Cy", 7)])
    photo = tmp_path / "pair.jpg"
    photo.write_bytes(encode_jpeg(compose_scene(load_orl_face(1, 6), load_orl_face(2, 6))))
    api.scan(photo)
    api.scan(photo)  # a duplicate, which is not in the archive
    [bo_track] = api.list_items("tracks", person_id=bo, scan_id=film["id"])
    camera_id = copy_track_to_camera(api, int(bo_track["id"]), JUNE_2024, JUNE_2024 + 9)
    statement = update(tables.scans).filter_by(id=int(film["id"])).values(captured=JUNE_2019)
    execute_statement(api, statement)

    def list_ranges(**filters):
        items = api.list_items("appearances", **filters)
        return [
            (
                item["source"],
                round(item["start"]),
                round(item["end"]),
                *(person["name"] for person in item["people"]),
            )
            for item in items
        ]

    door = ("Door", JUNE_2024, JUNE_2024 + 9, "Bo")
    assert list_ranges(all=[ada, cy]) == [("Film.mp4", 4, 6, "Ada", "Cy")]
    assert list_ranges(all=[ada, bo], max_gap=1) == [("pair.jpg", 0, 0, "Ada", "Bo")]
    assert list_ranges(all=ada, source="film", max_gap=3) == [("Film.mp4", 0, 6, "Ada")]
    assert list_ranges(all=ada, none=[bo, cy], max_gap=0) == [("Film.mp4", 0, 2, "Ada")]
    assert list_ranges(any=[bo, cy], scan_id=film["id"], max_gap=0, none=ada) == [
        ("Film.mp4", 2, 4, "Bo")
    ]
    assert list_ranges(none=ada, max_gap=0) == [door, ("Film.mp4", 2, 4, "Bo")]
    assert list_ranges(camera_id=camera_id) == list_ranges(source="doo") == [door]
    since, until = ({key: "2020-01-01T00:00:00Z"} for key in ("captured_since", "captured_until"))
    assert list_ranges(any=bo, **since) == [door]
    assert list_ranges(any=bo, **until) == [("Film.mp4", 2, 4, "Bo")]
    assert [track["source"] for track in api.list_items("tracks", **since)] == ["Door"]
    assert [total["tracks"] for total in api.list_items("tracks/screen-time", **until)][:1] == [2]

    items, params = [], {"limit": 2, "max_gap": 0}
    while params.get("after", "") is not None:
        page = assert_success(api.get("appearances", params=params))
        items, params["after"] = items + page["items"], page["next"]
    assert (len(items), items) == (7, api.list_items("appearances", max_gap=0))
    assert items[1]["captured"] == "2019-06-08T13:20:00Z"
    assert api.get(f"faces/{items[1]['face_id']}").headers["content-type"] == "image/jpeg"

    assert parse_problem(api.get("appearances?all=99")) == (404, "unknown_person")
    for query in (f"all={ada}&none={ada}", "max_gap=nan", "max_gap=1&max_gap=2", "after=1"):
        assert parse_problem(api.get(f"appearances?{query}")) == (422, "bad_request")
    assert_success(api.delete(f"people/{bo}", params={"tracks": "keep"}))
    assert {names for _, _, _, names in list_ranges()} == {"Ada", "Cy"}
