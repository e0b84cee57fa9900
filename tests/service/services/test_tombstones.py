"""Erased data stays erased when the same input is given again."""

import json

import numpy as np
import pytest
from sqlalchemy import select

from facecone_service.db import tables
from facecone_service.workers.scan_runner import ScanRunner
from tests.support.api_client import (
    assert_success,
    parse_problem,
    run_command,
    write_clip,
    write_people_directory,
)
from tests.support.samples import encode_jpeg, load_orl_face


@pytest.fixture
def clip(tmp_path):
    return write_clip(tmp_path / "door.mp4", (1,), (2,), numbers=(6, 7))


def list_names(api):
    return sorted(person["name"] for person in api.list_items("people"))


def test_enroll_command_skips_erased_person_until_restored(api, tmp_path):
    directory = write_people_directory(tmp_path / "people", Ada=1, Bo=2)
    run_command("enroll", directory)
    assert_success(api.delete(f"people/{api.list_items('people', name='Ada')[0]['id']}"))
    (directory / "Ada").rename(directory / "Ada Lovelace")
    result = run_command("enroll", directory)
    assert (result.exit_code, list_names(api)) == (0, ["Bo"])
    assert "Ada Lovelace was erased" in result.stderr
    run_command("enroll", directory, "--erased", "restore")
    assert run_command("enroll", directory).stderr == ""
    assert list_names(api) == ["Ada Lovelace", "Bo"]


def test_import_skips_erased_person_until_restored(api):
    vectors = np.random.default_rng(0).normal(size=(2, 1, 128)).tolist()
    people = [{"name": name, "vectors": rows} for name, rows in zip("AB", vectors, strict=True)]
    assert_success(api.post("people/import", json={"people": people}))
    assert_success(api.delete(f"people/{api.list_items('people', name='A')[0]['id']}"))
    report = assert_success(api.post("people/import", json={"people": people}))
    assert [item["code"] for item in report["rejected"]] == ["erased_person"]
    assert list_names(api) == ["B"]
    assert_success(api.post("people/import", json={"people": people, "erased": "restore"}))
    assert list_names(api) == ["A", "B"]


def test_scan_command_skips_erased_track_until_restored(api, clip):
    run_command("scan", clip)
    first_track, second_track = sorted(api.list_items("tracks"), key=lambda track: track["start"])
    assert_success(api.delete(f"tracks/{first_track['id']}"))
    result = run_command("scan", clip, "--again", "--json")
    assert "erased tracks at 0.0 s were skipped" in result.stderr
    [remaining_track] = json.loads(result.stdout)[0]["tracks"]
    assert remaining_track["start"] == second_track["start"]
    run_command("scan", clip, "--erased", "restore")
    assert len(api.list_items("tracks")) == 2


def test_upload_skips_tracks_of_erased_person_until_restored(api, clip):
    ada = api.enroll("Ada", 1)
    api.scan(clip)
    with api.services.database.begin_read() as uow:
        faces = uow.execute(select(tables.faces.c.embedding, tables.faces.c.crop)).all()
    assert api.delete(f"people/{ada['id']}", params={"tracks": "erase"}).status_code == 204
    with api.services.database.begin_read() as uow:
        tombstones = uow.execute(select(tables.tombstones)).all()
    assert {row.kind for row in tombstones} == {"people", "person_faces", "tracks"}
    personal_values = {"Ada", *(value for face in faces for value in face if value)}
    assert personal_values.isdisjoint(value for row in tombstones for value in row)

    rescan = api.scan(clip)
    assert (len(rescan["tracks"]), len(rescan["warnings"])) == (1, 1)
    upload = {"file": (clip.name, clip.read_bytes())}
    response = api.post("scans", params={"wait": True, "erased": "restore"}, files=upload)
    assert len(assert_success(response)["tracks"]) == 2


@pytest.mark.parametrize("unclear", ["keep", "erase"])
def test_erasure_offers_unclear_tracks_of_person(api, clip, unclear):
    api.enroll("Ada", 1)
    api.enroll("Eve", 1, allow_duplicate=True)
    track = api.scan(clip)["tracks"][0]
    assert track["status"] == "unclear"
    path = f"people/{track['candidates'][0]['person']['id']}"
    assert assert_success(api.get(f"{path}/erasure"))["unclear_track_ids"] == [track["id"]]
    remainder = assert_success(api.delete(path, params={"tracks": "erase", "unclear": unclear}))
    if unclear == "keep":
        assert (remainder["unclear_track_ids"], len(api.list_items("tracks"))) == ([track["id"]], 2)
    else:
        assert (remainder, len(api.list_items("tracks"))) == (None, 1)


def test_erasure_reports_unfinished_scans(api, clip, monkeypatch):
    monkeypatch.setattr(ScanRunner, "run_next_scan", lambda *_: False)
    ada = api.enroll("Ada", 1)
    scan = api.scan(clip, wait=False)
    response = api.delete(f"people/{ada['id']}", params={"tracks": "erase"})
    assert (response.status_code, response.json()["unfinished_scan_ids"]) == (200, [scan["id"]])


def test_erasing_track_removes_faces_enrolled_from_it_but_never_the_last(api, clip):
    scan = api.scan(clip)
    api.list_items("groups")
    track = assert_success(api.get(f"tracks/{scan['tracks'][0]['id']}"))
    ada = assert_success(api.post(f"groups/{track['group_id']}/name", json={"name": "Ada"}))
    assert parse_problem(api.delete(f"tracks/{track['id']}")) == (409, "last_face")
    photo = {"files": ("ada.jpg", encode_jpeg(load_orl_face(1, 1)))}
    assert_success(api.post(f"people/{ada['id']}/faces", files=photo))
    assert_success(api.delete(f"tracks/{track['id']}"))
    assert api.list_items("people")[0]["face_count"] == 1
