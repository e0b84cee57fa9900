"""Libraries on the command line, without a server."""

import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from facecone.errors import FaceconeError
from facecone_service.schemas.scans import ScanQuery
from facecone_service.services.container import Services
from facecone_service.settings import Settings
from facecone_service.source_file import SourceFile
from facecone_service.workers.scan_runner import ScanRunner
from tests.support.api_client import run_command
from tests.support.libraries import (
    get_states,
    index_by_relative_path,
    run_json_command,
    write_photo,
)
from tests.support.service_fixtures import copy_empty_store


class LibraryFixture:
    def __init__(self, directory, services):
        self.directory, self.services = directory, services
        services.upgrade.prepare_galleries()
        self.gallery = services.galleries.get_gallery("default")

    def add(self):
        return run_command("library", "add", self.directory)

    def sync(self, *options):
        return run_command("library", "sync", *options)

    def list_files(self):
        files = run_json_command("library", "list", self.directory)
        return index_by_relative_path(files, self.directory)

    def list_scans(self):
        scans = self.services.scans.list_scans(self.gallery, ScanQuery()).items
        return {scan.id: scan for scan in scans}

    def list_archived_ids(self):
        rows = (
            self.services.scans.get_scan_row(self.gallery, int(key)) for key in self.list_scans()
        )
        return {str(row.id) for row in rows if row.archived}


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("FACECONE_LIBRARY_STABLE_SECONDS", "0")
    write_photo(tmp_path / "videos/a.jpg", 1)
    copy_empty_store(settings := Settings())
    with closing(Services(settings)) as services:
        yield LibraryFixture(tmp_path / "videos", services)


def forbid_reads(monkeypatch):
    monkeypatch.setattr(SourceFile, "sha256", property(lambda file: pytest.fail(file.name)))


def test_sync_records_each_file_and_does_not_read_it_again(library, monkeypatch):
    directory = library.directory
    undecodable_paths = [directory / os.fsdecode(name) for name in (b"\xe8.jpg", b"\xe9.jpg")]
    for person, path in enumerate([*undecodable_paths, directory / "e\u0301/b.jpg"], 2):
        write_photo(path, person)
    for name in ".hidden.jpg", "a.THM", "@eaDir/a.jpg", "c.jpg.part":
        write_photo(directory / name, 5)
    (directory / "notes.txt").write_text("text")
    (directory / "damaged.mp4").write_text("text")
    (directory / "self").symlink_to(directory)
    (directory / "parent").symlink_to(directory.parent)
    (directory / "loop").symlink_to("loop")
    os.mkfifo(directory / "pipe.mp4")
    result = library.add()
    assert result.exit_code == 1
    assert "damaged.mp4" in result.stderr and "notes.txt" not in result.stderr
    files = library.list_files()
    done_names = ["a.jpg", "\\xe8.jpg", "\\xe9.jpg", "é/b.jpg"]
    other_states = {"notes.txt": "skipped", "damaged.mp4": "failed"}
    assert get_states(files) == dict.fromkeys(done_names, "done") | other_states
    assert library.list_archived_ids() == {files[name]["scan_id"] for name in done_names}
    scan_id = int(files["\\xe9.jpg"]["scan_id"])
    assert library.services.originals.locate_file(library.gallery, scan_id) == undecodable_paths[1]
    with monkeypatch.context() as patch:
        forbid_reads(patch)
        assert library.sync().exit_code == 0
    assert library.list_files() == files
    assert "damaged.mp4" in library.sync("--retry-failed").stderr
    write_photo(directory / "damaged.mp4", 6)
    assert "5 done, 1 skipped" in library.sync().stdout


def test_sync_follows_moved_copied_and_changed_files(library):
    library.add()
    [scan_id], directory = library.list_scans(), library.directory
    shutil.copy((directory / "a.jpg").rename(directory / "b.jpg"), directory / "c.jpg")
    library.sync()
    assert get_states(library.list_files()) == {"b.jpg": "done", "c.jpg": "done"}
    [scan] = library.list_scans().values()
    assert (scan.id, scan.paths) == (scan_id, [f"{directory}/b.jpg", f"{directory}/c.jpg"])
    assert scan.source in scan.paths
    write_photo(directory / "b.jpg", 2)
    library.sync()
    assert library.list_scans()[scan_id].source == f"{directory}/c.jpg"
    write_photo(directory / "c.jpg", 3)
    library.sync()
    assert library.list_archived_ids() == library.list_scans().keys() - {scan_id}


@pytest.mark.parametrize("has_mount_point", [False, True])
def test_unmounted_library_is_offline_and_returns_unread(library, monkeypatch, has_mount_point):
    library.add()
    files, scans = library.list_files(), library.list_scans()
    forbid_reads(monkeypatch)
    disk = library.directory.rename(library.directory.with_name("disk"))
    if has_mount_point:
        library.directory.mkdir()
    result = library.sync()
    assert (result.exit_code, result.stdout) == (1, f"{library.directory} (offline): 1 offline\n")
    assert [scan.offline for scan in library.list_scans().values()] == [True]
    assert library.list_archived_ids() == scans.keys()
    disk.rename(library.directory)
    assert library.sync().exit_code == 0
    assert (library.list_files(), library.list_scans()) == (files, scans)


def test_offline_copy_keeps_scan_archived_when_original_changes(library, tmp_path):
    library.add()
    [scan_id] = library.list_scans()
    run_command("library", "add", shutil.copytree(library.directory, tmp_path / "disk"))
    shutil.rmtree(tmp_path / "disk")
    library.sync()
    assert not library.list_scans()[scan_id].offline
    write_photo(library.directory / "a.jpg", 2)
    library.sync()
    assert library.list_scans()[scan_id].offline and scan_id in library.list_archived_ids()


def test_unreadable_directory_and_file_recover(library, monkeypatch):
    write_photo(library.directory / "private/b.jpg", 2)
    library.add()
    denied_paths = {library.directory / "private", write_photo(library.directory / "c.jpg", 3)}

    def deny_paths(function):  # permissions do not apply to root
        def call_function(path, *arguments, **options):
            if Path(path) in denied_paths:
                raise PermissionError(13, "Permission denied")
            return function(path, *arguments, **options)

        return call_function

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", deny_paths(os.scandir))
        patch.setattr(Path, "open", deny_paths(Path.open))
        assert "private cannot be read: Permission denied" in library.sync().stderr
    expected_states = {"a.jpg": "done", "private/b.jpg": "offline", "c.jpg": "failed"}
    assert get_states(library.list_files()) == expected_states
    assert "(idle): 3 done" in library.sync().stdout


def test_deleted_scan_returns_only_on_request(library):
    library.add()
    [scan_id] = library.list_scans()
    library.services.scans.delete_scan(library.gallery, int(scan_id))
    library.sync()
    (library.directory / "a.jpg").rename(library.directory / "b.jpg")
    assert "--restore-deleted" in library.sync().stderr
    assert (get_states(library.list_files()), library.list_scans()) == ({"b.jpg": "deleted"}, {})
    assert "(idle): 1 done" in library.sync("--restore-deleted").stdout


def test_scan_of_file_that_changes_meanwhile_is_discarded(library, monkeypatch):
    run_scan = ScanRunner.run_scan

    def replace_file_and_scan(*arguments):
        monkeypatch.setattr(ScanRunner, "run_scan", run_scan)
        write_photo(library.directory / "a.jpg", 2)
        return run_scan(*arguments)

    monkeypatch.setattr(ScanRunner, "run_scan", replace_file_and_scan)
    assert "1 files are still changing" in library.add().stderr
    assert library.list_scans() == {}
    library.sync()
    [scan] = library.list_scans().values()
    assert scan.sha256 == SourceFile(library.directory / "a.jpg").sha256


def test_remove_keeps_scans_or_erases_those_of_no_other_library(library, tmp_path):
    shared_path = write_photo(library.directory / "shared.jpg", 2)
    library.add()
    run_command("library", "add", write_photo(tmp_path / "videos2/shared.jpg", 2).parent)
    scans = library.list_scans()
    run_command("library", "remove", library.directory)
    library.add()
    assert library.list_scans() == scans
    write_photo(library.directory / "a.jpg", 3)
    library.sync()
    assert "erased 2 scans" in run_command("library", "remove", library.directory, "--erase").stdout
    assert [scan.sha256 for scan in library.list_scans().values()] == [
        SourceFile(shared_path).sha256
    ]
    assert len(list(library.directory.iterdir())) == 2


def test_invalid_directories_are_rejected(library, tmp_path):
    run_command("library", "add", library.directory, "--no-sync")
    (library.directory / "inner").mkdir()
    (tmp_path / "link").symlink_to(library.directory)
    for command, path, expected_code in [
        ("add", "link", "library_exists"),
        ("add", "videos/inner", "nested_library"),
        ("add", ".", "nested_library"),
        ("add", "videos/a.jpg", "unreadable"),
        ("add", "missing", "unreadable"),
        ("add", "data/uploads", "bad_directory"),
        ("sync", "missing", "unknown_library"),
        ("remove", "videos/inner", "unknown_library"),
    ]:
        with pytest.raises(FaceconeError) as error:
            run_command("library", command, tmp_path / path)
        assert error.value.code == expected_code, path
