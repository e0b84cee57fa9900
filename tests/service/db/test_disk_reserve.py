"""An operator can see the cause of a full disk, back up, and delete."""

import os
import subprocess
from contextlib import suppress

import pytest

from facecone_service.db import disk_reserve
from facecone_service.db.disk_reserve import RESERVE_BYTES
from facecone_service.workers.scan_runner import ScanRunner
from tests.support.api_client import (
    assert_success,
    make_photo_uploads,
    parse_problem,
    run_command,
    wait_until,
    write_clip,
)


@pytest.fixture
def small_disk(tmp_path, monkeypatch, stack):
    """A file system of 80 MB that holds the data directory."""
    (mount_point := tmp_path / "disk").mkdir()
    mount_command = ["mount", "-t", "tmpfs", "-o", "size=80m", "tmpfs", mount_point]
    if (result := subprocess.run(mount_command, capture_output=True, text=True)).returncode:
        pytest.skip(f"Mounting a tmpfs is not permitted: {result.stderr}")
    stack.callback(subprocess.run, ["umount", "--lazy", mount_point], check=True)
    monkeypatch.setenv("FACECONE_DATA_DIR", str(mount_point / "data"))
    monkeypatch.setattr(disk_reserve, "RESERVE_BYTES", RESERVE_BYTES)  # other tests use a tiny one
    return mount_point


def fill_disk(mount_point):
    with suppress(OSError), (mount_point / "filler").open("wb", buffering=0) as file:
        while file.write(os.urandom(1 << 20)):
            pass
    return mount_point / "filler"


def test_full_disk_is_reported_and_allows_backup_and_deletion(
    small_disk, start_api, tmp_path, monkeypatch
):
    api = start_api()
    run_next_scan = ScanRunner.run_next_scan
    monkeypatch.setattr(ScanRunner, "run_next_scan", lambda *_: False)
    ada = api.enroll("Ada", 1)
    clip = write_clip(tmp_path / "door.mp4", (1,))
    scan = api.scan(clip, wait=False)
    filler = fill_disk(small_disk)
    monkeypatch.setattr(ScanRunner, "run_next_scan", run_next_scan)

    assert parse_problem(api.get("/readyz")) == (503, "disk_full")
    response = api.post("people", data={"name": "Bo"}, files=make_photo_uploads(2, 1))
    assert parse_problem(response) == (507, "disk_full")
    response = api.post("scans", files={"file": ("door.mp4", clip.read_bytes())})
    assert parse_problem(response) == (507, "disk_full")
    stalled_scan = assert_success(api.get(f"scans/{scan['id']}"))
    assert (stalled_scan["state"], "disk is full" in stalled_scan["error"]) == ("queued", True)
    assert "1 people" in run_command("backup", tmp_path / "store.backup").stdout
    assert api.delete(f"people/{ada['id']}").status_code == 204

    filler.unlink()
    assert api.get("/readyz").status_code == 200
    wait_until(lambda: api.get(f"scans/{scan['id']}").json()["state"] == "done")
