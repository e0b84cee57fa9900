"""Libraries that a server watches."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from facecone_service import limits
from facecone_service.db.database import Database
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.services import scans
from facecone_service.services.library_scans import LibraryBatch
from facecone_service.services.library_sync import LibrarySyncService
from facecone_service.source_file import open_local_file
from facecone_service.workers import library_scanner, library_watcher
from tests.support.api_client import assert_success, parse_problem, run_command, wait_until
from tests.support.libraries import get_states, index_by_relative_path, write_photo


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("FACECONE_LIBRARY_ROOTS", f"{tmp_path}/unused{os.pathsep}{tmp_path}/root")
    monkeypatch.setenv("FACECONE_LIBRARY_STABLE_SECONDS", "0.1")
    for module in library_scanner, library_watcher:
        monkeypatch.setattr(module, "POLL_INTERVAL_SECONDS", 0.05)
    write_photo(tmp_path / "root/videos/a.jpg", 1)
    return tmp_path / "root"


def add_library(api, directory):
    return api.post("libraries", json={"directory": str(directory)})


def wait_for_states(api, library, expected_states):
    def list_files():
        files = api.list_items(f"libraries/{library['id']}/files")
        return index_by_relative_path(files, library["directory"])

    wait_until(lambda: get_states(list_files()) == expected_states)
    return list_files()


def test_only_paths_under_roots_are_added_scanned_and_served(root, start_api, tmp_path):
    api, outside_path = start_api(), write_photo(tmp_path / "root2/secret.jpg", 2)
    assert assert_success(api.get("libraries/roots"))["roots"] == [f"{tmp_path}/unused", str(root)]
    (root / "link").symlink_to(outside_path.parent)
    for path in "root2", "root/link", "root/../root2", "missing":
        assert parse_problem(add_library(api, tmp_path / path)) == (403, "outside_roots")
    assert parse_problem(add_library(api, root / "missing")) == (422, "unreadable")
    assert parse_problem(add_library(api, f"{root}\0")) == (422, "bad_request")
    library = assert_success(add_library(api, directory := root / "videos"))
    assert parse_problem(add_library(api, root)) == (409, "nested_library")
    scan_id = int(wait_for_states(api, library, {"a.jpg": "done"})["a.jpg"]["scan_id"])

    (directory / "outside").symlink_to(outside_path.parent)
    (directory / "inside").symlink_to(write_photo(root / "other/b.jpg", 3).parent)
    moved_path = (directory / "a.jpg").rename(outside_path.with_name("a.jpg"))
    (directory / "a.jpg").symlink_to(moved_path)
    wait_for_states(api, library, {"a.jpg": "offline", "inside/b.jpg": "done"})
    wait_until(lambda: len(assert_success(api.get(f"libraries/{library['id']}"))["warnings"]) == 2)
    assert len(api.list_items("scans")) == 2
    assert parse_problem(api.get(f"scans/{scan_id}/original")) == (404, "original_unavailable")
    run_command("library", "add", outside_path.parent, "--no-sync")
    wait_until(lambda: api.get(f"scans/{scan_id}/original").is_success)


def test_replicas_watch_and_scan_each_file_once(root, start_api, monkeypatch, postgres_url):
    syncing_services, sync_library = set(), LibrarySyncService.sync_library

    def record_sync(service, *arguments):
        syncing_services.add(id(service))
        return sync_library(service, *arguments)

    monkeypatch.setattr(LibrarySyncService, "sync_library", record_sync)
    api, _ = start_api(database_url=postgres_url), start_api(database_url=postgres_url)
    library = assert_success(add_library(api, directory := root / "videos"))
    path = f"libraries/{library['id']}"
    wait_for_states(api, library, {"a.jpg": "done"})
    write_photo(directory / os.fsdecode(b"\xff.jpg"), 2)
    wait_for_states(api, library, states := {"a.jpg": "done", "\\xff.jpg": "done"})
    shutil.copy(directory / "a.jpg", write_photo(directory / "new/b.jpg", 3).with_name("c.jpg"))
    (directory / "new/d.mp4").write_text("damaged")
    states |= {"new/b.jpg": "done", "new/c.jpg": "done", "new/d.mp4": "failed"}
    files = wait_for_states(api, library, states)
    assert (len(api.list_items("scans")), len(syncing_services)) == (3, 1)
    assert api.list_items(f"{path}/files", state="failed") == [files["new/d.mp4"]]

    assert_success(api.delete(f"scans/{files['new/b.jpg']['scan_id']}"))
    wait_for_states(api, library, states | {"new/b.jpg": "deleted"})
    assert api.post(f"{path}/sync", params={"restore_deleted": True}).status_code == 202
    wait_until(lambda: api.list_items("libraries")[0]["state"] == "idle")
    library = assert_success(api.get(path))
    assert (library["progress"], library["files"]["done"], library["files"]["failed"]) == (1, 4, 1)
    assert_success(api.delete(path, params={"erase": True}))
    assert (api.list_items("scans"), parse_problem(api.get(path))) == ([], (404, "unknown_library"))


def test_periodic_sync_finds_changes_without_notifications(root, start_api):
    api = start_api(library_sync_seconds=0.1)
    (directory := root / "videos" / os.fsdecode(b"\xff")).mkdir()  # it cannot be watched
    library = assert_success(add_library(api, directory.parent))
    wait_for_states(api, library, {"a.jpg": "done"})
    write_photo(directory / "b.jpg", 2)
    wait_for_states(api, library, {"a.jpg": "done", "\\xff/b.jpg": "done"})


def test_recently_written_file_stays_pending_even_with_old_mtime(root, start_api):
    os.utime(root / "videos/a.jpg", (0, 0))
    api = start_api(library_stable_seconds=600)
    library = assert_success(add_library(api, root / "videos"))
    wait_for_states(api, library, {"a.jpg": "pending"})
    sync, gallery = api.services.library_sync, api.services.galleries.get_gallery("default")
    [row] = api.services.libraries.list_library_rows(gallery)
    scanner = library_scanner.LibraryScanner(sync, None, pytest.fail)
    assert not scanner.scan_next_batch(gallery, row, threading.Event())
    assert api.list_items("scans") == []


def test_busy_library_does_not_delay_or_refuse_uploads(root, start_api, stack, monkeypatch):
    api, is_scanning, is_released = start_api(), threading.Event(), threading.Event()
    stack.callback(is_released.set)
    open_file = LibraryBatch.open_file

    def wait_and_open_file(*arguments):
        is_scanning.set()
        is_released.wait()
        return open_file(*arguments)

    monkeypatch.setattr(LibraryBatch, "open_file", wait_and_open_file)
    monkeypatch.setattr(limits, "MAX_QUEUED_SCANS", 1)
    assert_success(add_library(api, root / "videos"))
    assert is_scanning.wait(60)
    assert api.scan(write_photo(root / "upload.jpg", 2))["state"] == "done"
    assert api.list_items("libraries")[0]["state"] == "scanning"


def test_directory_listing_stays_under_roots(root, start_api, tmp_path, monkeypatch):
    api = start_api(data_dir=root / "data")

    def request_directories(parent):
        return api.get("libraries/directories", params={"parent": str(parent)})

    for directory in tmp_path / "root2", root / ".hidden", root / os.fsdecode(b"\xff"):
        directory.mkdir()
    (decomposed := root / "e\u0301").mkdir()
    (root / "outside").symlink_to(tmp_path / "root2")
    (root / "inside").symlink_to(root / "videos")
    write_photo(root / "photo.jpg", 2)
    roots = assert_success(api.get("libraries/directories"))["directories"]
    assert roots == [f"{tmp_path}/unused", str(root)]
    expected_paths = [str(decomposed), f"{root}/inside", f"{root}/videos"]
    listing = assert_success(request_directories(root))
    assert listing == {"directories": expected_paths, "truncated": False}
    assert_success(add_library(api, listing["directories"][0]))
    for parent in tmp_path, root / "outside", root / "../root2", "root":
        assert parse_problem(request_directories(parent)) == (403, "outside_roots")
    for parent in root / "missing", root / "photo.jpg":
        assert parse_problem(request_directories(parent)) == (422, "unreadable")
    monkeypatch.setattr(limits, "MAX_PAGE_SIZE", 2)
    listing = assert_success(request_directories(root))
    assert listing == {"directories": expected_paths[:2], "truncated": True}


def test_erasure_deletes_scans_in_batches(root, start_api, monkeypatch):
    api, names = start_api(), [f"{person}.jpg" for person in range(2, 6)]
    for person, name in enumerate(names, 2):
        write_photo(root / "videos" / name, person)
    library = assert_success(add_library(api, root / "videos"))
    states = dict.fromkeys(["a.jpg", *names], "done")
    wait_for_states(api, library, states)
    api.scan(root / "videos/a.jpg")  # a second scan of the library's content
    other_scan = api.scan(write_photo(root / "other.jpg", 9))
    calls, delete_scans = [], ScanRepository.delete_scans

    def record_batch(repository, rows):
        calls.append(len(rows))
        delete_scans(repository, rows)

    monkeypatch.setattr(ScanRepository, "delete_scans", record_batch)
    monkeypatch.setattr(scans, "DELETE_BATCH_SIZE", 4)
    monkeypatch.setattr(Database, "purge_deleted", lambda _: calls.append("purge"))
    assert_success(api.delete(f"libraries/{library['id']}", params={"erase": True}))
    assert calls[:3] == [4, 2, "purge"]
    assert [scan["id"] for scan in api.list_items("scans")] == [other_scan["id"]]
    library = assert_success(add_library(api, root / "videos"))
    wait_for_states(api, library, dict.fromkeys(states, "deleted"))


def test_concurrent_claims_of_identical_files_share_one_scan(root, api, monkeypatch):
    paths = [root / "videos/a.jpg", write_photo(root / "copy.jpg", 1)]
    gallery, barrier = api.services.galleries.get_gallery("default"), threading.Barrier(2)
    probe_file = scans.probe_file

    def wait_and_probe_file(file):
        barrier.wait(60)  # neither caller has found a scan
        return probe_file(file)

    def claim_file(path):
        return api.services.scans.find_or_create_scan(gallery, open_local_file(path), rescan=False)

    monkeypatch.setattr(scans, "probe_file", wait_and_probe_file)
    with ThreadPoolExecutor(2) as pool:
        first_id, second_id = pool.map(claim_file, paths)
    assert (first_id, len(api.list_items("scans"))) == (second_id, 1)
