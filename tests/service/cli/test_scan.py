import json
import shutil
import signal
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from facecone.tracking import Tracker
from facecone_service.workers import batch_scan, scan_runner
from facecone_service.workers.scan_runner import ScanRunner
from tests.support.api_client import run_command, write_clip
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face
from tests.support.scan_results import list_appearances


@pytest.fixture
def input_directory(tmp_path):
    """A directory with one nested video of 40 frames: two shots of 2 s."""
    (tmp_path / "videos" / "old").mkdir(parents=True)
    write_clip(tmp_path / "videos" / "old" / "video.mp4", (1,), (5,))
    return tmp_path / "videos"


@pytest.fixture
def frame_times(monkeypatch):
    """The time of every frame that any tracker receives."""
    times, update = [], Tracker.update

    def record_and_update(tracker, frame):
        times.append(frame.time)
        return update(tracker, frame)

    monkeypatch.setattr(Tracker, "update", record_and_update)
    return times


def run_scan_command(*arguments):
    return json.loads(run_command("scan", *arguments, "--json").stdout)


def test_scan_reports_unreadable_paths_and_scans_the_rest(input_directory, monkeypatch):
    def iterdir_unless_locked(path, iterdir=Path.iterdir):
        if path.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", iterdir_unless_locked)
    (input_directory / "locked").mkdir()
    for name in ("bad1.mp4", "bad2.mp4", "notes.txt"):
        (input_directory / name).write_text("not media")
    (input_directory / "photo.jpg").write_bytes(encode_jpeg(compose_scene(load_orl_face(9, 1))))
    result = run_command("scan", input_directory, input_directory / "missing.mp4", "--json")
    assert result.exit_code == 1
    assert [len(scan["tracks"]) for scan in json.loads(result.stdout)] == [2, 1]
    reported_names = [Path(line.split()[1]).name for line in result.stderr.splitlines()]
    assert reported_names == ["locked", "bad1.mp4", "bad2.mp4", "missing.mp4"]


def test_scan_tracks_duplicate_content_once_and_prints_it_per_path(input_directory, frame_times):
    shutil.copy(input_directory / "old" / "video.mp4", input_directory / "copy.mp4")
    scans = copy_scan, original_scan = run_scan_command(input_directory)
    assert [Path(scan["source"]).name for scan in scans] == ["copy.mp4", "video.mp4"]
    assert (copy_scan["id"], copy_scan["tracks"]) == (original_scan["id"], original_scan["tracks"])
    assert run_scan_command(input_directory) == scans
    assert len(frame_times) == 40


def test_scan_with_again_replaces_earlier_scan(input_directory, start_api):
    [old_scan] = run_scan_command(input_directory)
    [new_scan] = run_scan_command(input_directory, "--again")
    assert (
        [scan["id"] for scan in start_api().list_items("scans")]
        == [new_scan["id"]]
        != [old_scan["id"]]
    )


def test_scan_processes_files_in_parallel(input_directory, monkeypatch):
    barrier, finish = threading.Barrier(2, timeout=30), Tracker.finish

    def finish_at_barrier(tracker):
        barrier.wait()
        return finish(tracker)

    write_clip(input_directory / "other.mp4", (9,))
    monkeypatch.setattr(batch_scan, "CPU_COUNT", 2)
    monkeypatch.setattr(Tracker, "finish", finish_at_barrier)
    assert [scan["state"] for scan in run_scan_command(input_directory)] == ["done", "done"]


def test_scan_resumes_at_last_checkpoint_after_sigint(
    input_directory, frame_times, monkeypatch, stack
):
    # A suite that is started in the background inherits SIG_IGN for SIGINT.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    stack.callback(signal.signal, signal.SIGINT, previous_handler)
    run_scan = ScanRunner.run_scan

    def run_until_checkpoint(runner, scan_id, stop_event, path, *_):
        def send_sigint(progress):
            if progress >= 0.25 and not stop_event.is_set():
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                stop_event.wait(30)

        # With one thread, no later chunk is tracked before the first checkpoint.
        return run_scan(runner, scan_id, stop_event, path, send_sigint, thread_count=1)

    with monkeypatch.context() as patch:
        config = replace(scan_runner.TRACKER_CONFIG, chunk_duration=1)
        patch.setattr(scan_runner, "TRACKER_CONFIG", config)
        patch.setattr(scan_runner, "PROGRESS_INTERVAL_SECONDS", 3_600)
        patch.setattr(ScanRunner, "run_scan", run_until_checkpoint)
        assert run_command("scan", input_directory).exit_code == 130
    [scan] = run_scan_command(input_directory)
    # The frame at a chunk boundary belongs to both chunks.
    assert [round(10 * time) for time in frame_times] == [*range(11), *range(10, 40)]
    assert list_appearances(scan) == [(None, 0, 2), (None, 2, 4)]
