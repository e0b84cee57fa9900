"""Scans under the faults that background jobs meet."""

import io
import threading
import time
from contextlib import closing
from dataclasses import replace

import av
import pytest

from facecone.errors import UnavailableError
from facecone.tracking import Tracker
from facecone_service.schemas.access import Caller
from facecone_service.schemas.galleries import NewGallery
from facecone_service.schemas.scans import ScanUploadOptions
from facecone_service.services.container import Services
from facecone_service.settings import Settings
from facecone_service.source_file import SourceFile
from facecone_service.workers import scan_runner
from facecone_service.workers.scan_runner import ScanRunner
from tests.support.api_client import assert_success, wait_until, write_clip
from tests.support.scan_results import list_appearances


class QueuedScan:
    """The scan of an upload of `video_path`, with a runner for it."""

    def __init__(self, services, gallery, video_path):
        self.services, self.gallery = services, gallery
        file = SourceFile(io.BytesIO(video_path.read_bytes()), video_path.name)
        upload = gallery, file, Caller(actor="test"), ScanUploadOptions()
        self.id = services.scan_uploads.queue_upload(*upload).scan_id
        self.runner = ScanRunner(services.store, services.models, services.uploads)

    def run_next_scan(self):
        return self.runner.run_next_scan(threading.Event())

    def get_scan(self):
        return self.services.scans.get_scan(self.gallery, self.id)

    def get_state_and_track_count(self):
        scan = self.get_scan()
        return scan.state, len(scan.tracks)

    def list_uploads(self):
        return list(self.services.settings.uploads_dir.iterdir())


@pytest.fixture(autouse=True)
def short_intervals(monkeypatch):
    monkeypatch.setattr(scan_runner, "SCAN_LEASE_SECONDS", 0.5)
    monkeypatch.setattr(scan_runner, "PROGRESS_INTERVAL_SECONDS", 0)


@pytest.fixture
def short_chunks(monkeypatch):
    config = replace(scan_runner.TRACKER_CONFIG, chunk_duration=1)
    monkeypatch.setattr(scan_runner, "TRACKER_CONFIG", config)


@pytest.fixture
def queue_scan():
    with closing(Services(Settings())) as services:
        gallery = services.galleries.create_gallery(NewGallery(name="videos"))
        yield lambda video_path: QueuedScan(services, gallery, video_path)


@pytest.fixture
def job(queue_scan, tmp_path):
    return queue_scan(write_clip(tmp_path / "video.mp4", (1,)))


@pytest.fixture
def set_midpoint_hook(monkeypatch):
    """Set a function that each tracker calls once, on reaching second 1 of the video."""
    update = Tracker.update

    def set_hook(hook):
        notified_trackers = set()

        def update_with_hook(tracker, frame):
            if frame.time >= 1 and tracker not in notified_trackers:
                notified_trackers.add(tracker)
                hook()
            return update(tracker, frame)

        monkeypatch.setattr(Tracker, "update", update_with_hook)

    return set_hook


def test_duplicate_task_during_or_after_slow_scan_claims_nothing(job, set_midpoint_hook):
    claims = []

    def run_duplicate_task():
        time.sleep(3 * scan_runner.SCAN_LEASE_SECONDS)
        claims.append(job.run_next_scan())

    set_midpoint_hook(run_duplicate_task)
    assert job.run_next_scan()
    assert [*claims, job.run_next_scan()] == [False, False]
    assert job.get_state_and_track_count() == ("done", 1)


def test_runner_that_lost_its_lease_stores_nothing(job, set_midpoint_hook):
    def take_over_scan():
        set_midpoint_hook(lambda: None)
        assert job.runner.run_scan(job.id, threading.Event(), job.list_uploads()[0])

    set_midpoint_hook(take_over_scan)
    job.run_next_scan()
    assert job.get_state_and_track_count() == ("done", 1)


@pytest.mark.parametrize("entity", ["scan", "gallery"])
def test_deletion_stops_scan_and_removes_upload(job, set_midpoint_hook, entity):
    if entity == "scan":
        set_midpoint_hook(lambda: job.services.scans.delete_scan(job.gallery, job.id))
    else:
        set_midpoint_hook(lambda: job.services.galleries.delete_gallery(job.gallery))
    progress_values = []
    job.runner.run_scan(job.id, threading.Event(), on_progress=progress_values.append)
    assert 0 < max(progress_values) < 0.7
    assert job.list_uploads() == []


def test_unexpected_error_fails_scan_and_removes_upload(job, set_midpoint_hook):
    set_midpoint_hook(lambda: 1 / 0)
    job.run_next_scan()
    assert job.get_state_and_track_count() == ("failed", 0)
    assert "video.mp4" in job.get_scan().error
    assert job.list_uploads() == []


def test_scan_fails_after_max_attempts_crashes(job, set_midpoint_hook, monkeypatch):
    def crash_process():
        raise SystemExit

    monkeypatch.setattr(scan_runner, "SCAN_LEASE_SECONDS", 0.01)
    set_midpoint_hook(crash_process)
    for _ in range(scan_runner.MAX_ATTEMPTS):
        with pytest.raises(SystemExit):
            wait_until(job.run_next_scan)
    wait_until(job.run_next_scan)
    assert job.get_state_and_track_count() == ("failed", 0)


def test_store_outage_only_delays_scan(job, monkeypatch):
    def raise_outage(*_):
        raise UnavailableError("store_unavailable", "The store failed")

    with monkeypatch.context() as patch:
        patch.setattr(scan_runner, "match_tracks", raise_outage)
        with pytest.raises(UnavailableError):
            job.run_next_scan()
    wait_until(job.run_next_scan)
    assert job.get_state_and_track_count() == ("done", 1)


def test_repeatedly_stopped_scan_resumes_at_checkpoints_and_equals_uninterrupted_scan(
    api, short_chunks, tmp_path
):
    api.enroll("Ada", 1)
    video_path = write_clip(tmp_path / "video.mp4", (1,), (2,), (1,))
    expected_appearances = list_appearances(api.scan(video_path))
    assert expected_appearances == [("Ada", 0, 2), (None, 2, 4), ("Ada", 4, 6)]
    services, gallery = api.services, api.services.galleries.get_gallery("default")
    scan_id = services.scans.find_or_create_scan(gallery, SourceFile(video_path), rescan=True)
    runner = ScanRunner(services.store, services.models, services.uploads)

    def run_until(max_progress):
        """Return the second of the video at which the run first reported its progress."""
        stop_event, progress_values = threading.Event(), []

        def record_progress(progress):
            progress_values.append(progress)
            if progress > max_progress:
                stop_event.set()

        runner.run_scan(scan_id, stop_event, video_path, record_progress)
        return int(6 * progress_values[0])

    assert [run_until(seconds / 6) for seconds in (1.4, 2.4, 3.4, 4.4, 7)] == [0, 1, 2, 3, 4]
    scan = assert_success(api.get(f"scans/{scan_id}"))
    assert (scan["state"], list_appearances(scan)) == ("done", expected_appearances)


def test_scan_keeps_warning_from_earlier_chunk(queue_scan, short_chunks, tmp_path):
    video_path = write_clip(tmp_path / "video.mp4", (1,), (2,), (3,))
    with av.open(str(video_path)) as container:
        packet = list(container.demux())[5]
    with video_path.open("r+b") as file:
        file.seek(packet.pos)
        file.write(b"\xff" * packet.size)
    job = queue_scan(video_path)
    job.run_next_scan()
    scan = job.get_scan()
    assert scan.state == "done"
    assert "video.mp4" in "".join(scan.warnings)
