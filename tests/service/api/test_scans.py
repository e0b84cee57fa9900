import json

import av
import numpy as np
import pytest
from sqlalchemy import update

from facecone_service.db import tables
from facecone_service.services.matching import match_tracks
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    assert_success,
    get_person_name,
    parse_problem,
    run_command,
    wait_until,
    write_clip,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face
from tests.support.scan_results import list_appearances


def encode_audio(directory):
    path = directory / "speech.m4a"
    with av.open(str(path), "w") as container:
        stream = container.add_stream("aac", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
        frame.rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    return path.read_bytes()


def encode_playlist(directory):
    return f"ffconcat version 1.0\nfile {write_clip(directory / 'a.mp4', (1,))}\n".encode()


def encode_truncated_video(directory):
    return write_clip(directory / "a.mp4", (1,)).read_bytes()[:5000]


def test_scan_returns_name_and_times_of_each_appearance(api, tmp_path):
    api.enroll("Ada", 1)
    api.enroll("Bo", 2)
    scan = api.scan(write_clip(tmp_path / "party.mp4", (1,), (7,), (2,)))
    assert (scan["state"], scan["progress"], scan["source"]) == ("done", 1, "party.mp4")
    assert list_appearances(scan) == [("Ada", 0, 2), (None, 2, 4), ("Bo", 4, 6)]
    assert assert_success(api.get(f"scans/{scan['id']}")) == scan
    wait_until(lambda: not any(api.services.settings.uploads_dir.iterdir()))


def test_matches_and_candidates_have_current_external_id(api, tmp_path):
    ada = api.enroll("Ada", 1, external_id="old")
    (path := tmp_path / "a.jpg").write_bytes(encode_jpeg(compose_scene(load_orl_face(1, 7))))
    api.scan(path)
    assert_success(api.patch(f"people/{ada['id']}", json={"external_id": "crm-7"}))
    [command_scan] = json.loads(run_command("scan", path, "--json").stdout)
    [exported_track] = json.loads(run_command("export", "--format", "json").stdout)
    for match in (
        api.identify(1),
        *api.list_items("tracks"),
        *command_scan["tracks"],
        exported_track,
    ):
        expected_person = {"id": ada["id"], "name": "Ada", "external_id": "crm-7"}
        assert match["person"] == match["candidates"][0]["person"] == expected_person


def test_scan_of_photo_runs_in_background(api):
    api.enroll("Ada", 1)
    photo = encode_jpeg(compose_scene(load_orl_face(1, 7), load_orl_face(7, 7)))
    response = api.post("scans", files={"file": photo})
    assert response.status_code == 202
    path = f"scans/{response.json()['id']}"
    wait_until(lambda: assert_success(api.get(path))["state"] == "done")
    assert set(list_appearances(assert_success(api.get(path)))) == {("Ada", 0, 0), (None, 0, 0)}
    assert_success(api.delete(path))
    assert parse_problem(api.get(path)) == (404, "unknown_scan")


def test_scan_of_truncated_video_returns_readable_tracks_and_warning(api, tmp_path):
    api.enroll("Ada", 1)
    path = write_clip(tmp_path / "truncated.mkv", (1,), (2,), (3,))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    scan = api.scan(path)
    assert (scan["state"], list_appearances(scan)[0]) == ("done", ("Ada", 0, 2))
    assert "truncated.mkv" in scan["warnings"][0]


@pytest.mark.parametrize(
    ("encode_content", "expected_code"),
    [
        (lambda _: b"", "not_media"),
        (encode_audio, "no_video"),
        (encode_playlist, "not_media"),
        (encode_truncated_video, "damaged_media"),
    ],
)
def test_unreadable_upload_is_rejected_before_queueing(
    api, tmp_path, encode_content, expected_code
):
    response = api.post("scans", files={"file": ("video.mp4", encode_content(tmp_path))})
    assert parse_problem(response) == (422, expected_code)
    assert "video.mp4" in response.json()["detail"]
    assert api.list_items("scans") == []
    assert not any(api.services.settings.uploads_dir.iterdir())


@pytest.mark.parametrize(
    ("tracks_option", "expected_names"), [("keep", [None, "Bo"]), ("erase", ["Bo"])]
)
def test_deleting_person_with_tracks_requires_tracks_option(
    api, tmp_path, tracks_option, expected_names
):
    person_path = f"people/{api.enroll('Ada', 1)['id']}"
    api.enroll("Bo", 2)
    scan_path = f"scans/{api.scan(write_clip(tmp_path / 'a.mp4', (1,), (2,)))['id']}"
    assert parse_problem(api.delete(person_path)) == (409, "person_has_tracks")
    assert_success(api.delete(person_path, params={"tracks": tracks_option}))
    response = api.get(scan_path)
    assert list(map(get_person_name, assert_success(response)["tracks"])) == expected_names
    assert "Ada" not in response.text


@pytest.mark.parametrize("state", ["queued", "failed"])
def test_incomplete_scan_neither_hides_nor_duplicates_later_scan(api, tmp_path, state):
    video_path = write_clip(tmp_path / "a.mp4", (1,))
    api.scan(video_path)
    assert len(api.list_items("groups")) == 1
    with api.services.database.begin_write() as uow:
        uow.execute(update(tables.scans).values(state=state))
    complete_scan = api.scan(video_path)
    assert [track["scan_id"] for track in api.list_items("tracks")] == [complete_scan["id"]]
    assert [group["size"] for group in api.list_items("groups")] == [1]


def test_running_scan_matches_with_updated_false_name_rate(api, tmp_path):
    api.enroll("Ada", 1)
    stale_gallery = api.services.galleries.get_gallery("default")  # as a running scan holds it
    [track] = api.scan(write_clip(tmp_path / "a.mp4", (1,)))["tracks"]
    assert_success(api.patch(DEFAULT_GALLERY_PATH, json={"false_name_rate": 1e-6}))
    [rematched_track] = api.list_items("tracks")
    with api.services.store.begin_write(stale_gallery) as uow:
        match_tracks(uow, [int(track["id"])])
    assert (
        api.list_items("tracks")[0]["threshold"]
        == rematched_track["threshold"]
        > track["threshold"]
    )


def test_scan_rejects_request_with_two_files(api, tmp_path):
    video = write_clip(tmp_path / "a.mp4", (1,)).read_bytes()
    assert parse_problem(api.post("scans", files=[("file", video)] * 2)) == (422, "bad_request")
