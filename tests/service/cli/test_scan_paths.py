"""The archive follows what local files hold now."""

import shutil
import threading

import pytest

from facecone.media.memory_budget import DECODE_BUDGET
from tests.support.api_client import get_person_name, run_command
from tests.support.libraries import write_photo


@pytest.fixture
def photo(api, tmp_path):
    api.enroll("Ada", 1)
    api.enroll("Bo", 2)
    return write_photo(tmp_path / "photo.jpg", 1)


def list_track_names(api, **params):
    return sorted(map(get_person_name, api.list_items("tracks", **params)))


def get_sources_by_name(api):
    return {get_person_name(track): track["source"] for track in api.list_items("tracks")}


@pytest.mark.parametrize("options", [[], ["--again"]])
def test_file_changed_in_place_replaces_its_tracks(api, photo, options):
    run_command("scan", photo)
    assert "has changed" in run_command("scan", write_photo(photo, 2), *options).stderr
    assert list_track_names(api) == ["Bo"]
    assert [item["person"]["name"] for item in api.list_items("tracks/screen-time")] == ["Bo"]
    run_command("scan", write_photo(photo, 1))
    assert list_track_names(api) == ["Ada"]


def test_copy_is_searchable_and_keeps_tracks_when_original_changes(api, photo):
    copy = shutil.copy(photo, photo.with_name("copy.jpg"))
    run_command("scan", photo)
    run_command("scan", copy)
    [scan] = api.list_items("scans")
    assert sorted(scan["paths"]) == [str(copy), str(photo)]
    assert list_track_names(api, source=str(copy)) == ["Ada"]
    run_command("scan", write_photo(photo, 2))
    assert get_sources_by_name(api) == {"Ada": str(copy), "Bo": str(photo)}


def test_swapped_files_keep_their_tracks(api, photo):
    other = write_photo(photo.with_name("other.jpg"), 2)
    run_command("scan", photo, other)
    run_command("scan", write_photo(photo, 2), write_photo(other, 1))
    assert get_sources_by_name(api) == {"Ada": str(other), "Bo": str(photo)}


def test_upload_of_content_that_left_archive_is_archived(api, photo):
    run_command("scan", photo)
    run_command("scan", write_photo(photo, 2))
    upload = api.scan(write_photo(photo.with_name("upload.jpg"), 1))
    assert list_track_names(api) == ["Ada", "Bo"]
    assert api.delete(f"scans/{upload['id']}").status_code == 204
    assert list_track_names(api) == ["Bo"]


@pytest.mark.parametrize("command", ["scan", "enroll"])
def test_command_waits_for_memory_budget_without_timeout(api, tmp_path, monkeypatch, command):
    (directory := tmp_path / "photos").mkdir()
    write_photo(directory / "Ada.jpg", 1)
    monkeypatch.setattr(DECODE_BUDGET, "_allocations", set())
    monkeypatch.setattr(DECODE_BUDGET, "capacity", 1)
    monkeypatch.setattr(DECODE_BUDGET, "timeout", 0.01)
    threading.Timer(0.5, DECODE_BUDGET.reserve_bytes(1).__exit__).start()
    assert run_command(command, directory).exit_code == 0
    assert DECODE_BUDGET.timeout == 0.01
