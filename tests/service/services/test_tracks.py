from tests.support.api_client import (
    assert_success,
    make_photo_uploads,
    write_clip,
)
from tests.support.stored_tracks import find_track_path, list_track_names


def test_list_tracks_filters_by_person_source_status_and_time(api, three_shot_video, tmp_path):
    ada = api.enroll("Ada", 1)
    api.scan(three_shot_video)
    api.scan(write_clip(tmp_path / "other.mp4", (1,)))
    assert list_track_names(api, person_id=ada["id"]) == ["Ada"] * 3
    assert list_track_names(api, source="film", status="known") == ["Ada"] * 2
    assert list_track_names(api, start=2.5, end=3.5) == [None]
    assert list_track_names(api, until="2001-01-01T00:00:00Z") == []
    assert len(list_track_names(api, since="2001-01-01T00:00:00Z")) == 5
    detail = assert_success(api.get(find_track_path(api, 3)))
    assert detail["boxes"][0][0] == detail["start"]
    assert api.get(f"faces/{detail['face_id']}").headers["content-type"] == "image/jpeg"


def test_screen_time_counts_duplicate_uploads_once(api, three_shot_video):
    api.enroll("Ada", 1)
    api.enroll("Bo", 2)
    first_scan, _ = api.scan(three_shot_video), api.scan(three_shot_video)

    def get_screen_times(**filters):
        totals = api.list_items("tracks/screen-time", **filters)
        return [(total["person"]["name"], round(total["seconds"])) for total in totals]

    assert get_screen_times() == [("Ada", 4), ("Bo", 2)]
    assert get_screen_times(end=1) == [("Ada", 1)]
    assert_success(api.delete(f"scans/{first_scan['id']}"))
    assert get_screen_times() == [("Ada", 4), ("Bo", 2)]


def test_search_tracks_finds_unenrolled_person(api, three_shot_video):
    api.scan(three_shot_video)
    results = assert_success(api.post("tracks/search", files=make_photo_uploads(2, 1)))["items"]
    assert [result["status"] == "known" for result in results] == [True, False, False, False]
    assert round(results[0]["track"]["start"]) == 2
    assert api.list_items("people") == []


def test_delete_track_erases_it_from_every_scan_of_same_content(api, three_shot_video):
    first_scan, second_scan = api.scan(three_shot_video), api.scan(three_shot_video)
    assert_success(api.delete(f"tracks/{first_scan['tracks'][-1]['id']}"))
    assert (
        assert_success(api.get(f"scans/{second_scan['id']}"))["tracks"]
        == second_scan["tracks"][:-1]
    )
