"""Real processes that are killed during a write, or run out of disk space."""

import itertools
import json
import resource
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import numpy as np
import pytest

from facecone_service.workers.celery_app import QUEUE_NAME
from tests.support import api_client
from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    parse_problem,
    run_command,
    wait_until,
    write_clip,
)
from tests.support.samples import encode_jpeg, load_orl_face
from tests.support.scan_results import list_appearances

SLOW_SCAN_SCRIPT = """
import time
from facecone.tracking import Tracker, TrackerConfig
from facecone_service import cli
from facecone_service.workers import scan_runner
scan_runner.SCAN_LEASE_SECONDS, scan_runner.PROGRESS_INTERVAL_SECONDS = 1.0, 0.0
scan_runner.TRACKER_CONFIG = TrackerConfig(chunk_duration=1)
update = Tracker.update
Tracker.update = lambda *arguments: time.sleep(0.1) or update(*arguments)
cli.main()
"""
"""The CLI with a short lease, short chunks, and scans slow enough to interrupt on any machine."""

KILL_AT_STATEMENT_SCRIPT = """
import os, signal, sys
from sqlalchemy import Engine, event
from facecone_service import cli
from facecone_service.services import import_batches
import_batches.FACES_PER_BATCH = 100
prefix, remaining_count = sys.argv.pop(1), int(sys.argv.pop(1))

@event.listens_for(Engine, "after_cursor_execute")
def count_statement(connection, cursor, statement, *_):
    global remaining_count
    remaining_count -= statement.strip().startswith(prefix)
    if not remaining_count:
        os.kill(os.getpid(), signal.SIGKILL)

cli.main()
"""
"""The CLI, killed inside a transaction after the nth SQL statement that has a prefix."""

SHOTS = [(1,), (2,), (7,), (1,)]
EXPECTED_APPEARANCES = [("Ada", 0, 2), ("Bo", 2, 4), (None, 4, 6), ("Ada", 6, 8)]


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("FACECONE_DATABASE_URL", request.getfixturevalue("postgres_url"))


@pytest.fixture
def slow_scans(monkeypatch):
    monkeypatch.setattr(api_client, "FACECONE_COMMAND", [sys.executable, "-c", SLOW_SCAN_SCRIPT])


@pytest.fixture
def start_worker(stack, slow_scans):
    def start_process():
        process = stack.enter_context(subprocess.Popen([*api_client.FACECONE_COMMAND, "worker"]))
        stack.callback(process.kill)
        return process

    return start_process


def run_until_killed(statement_prefix, statement_count, *arguments):
    script_arguments = map(str, [statement_prefix, statement_count, *arguments])
    process = subprocess.run([sys.executable, "-c", KILL_AT_STATEMENT_SCRIPT, *script_arguments])
    assert process.returncode == -signal.SIGKILL


def queue_scan(api, tmp_path):
    """Return the API path of a new scan of `SHOTS`."""
    api.enroll("Ada", 1)
    api.enroll("Bo", 2)
    return f"scans/{api.scan(write_clip(tmp_path / 'video.mp4', *SHOTS), wait=False)['id']}"


def wait_for_progress(api, scan_path, min_progress):
    return wait_until(
        lambda: (scan := assert_success(api.get(scan_path)))["progress"] >= min_progress and scan
    )


def assert_scan_resumes(api, scan_path, partial_scan):
    scan = wait_for_progress(api, scan_path, 1)
    assert list_appearances(scan) == EXPECTED_APPEARANCES
    assert scan["tracks"][0]["id"] == partial_scan["tracks"][0]["id"], "the scan restarted at 0 s"


def post_person(api, index):
    uploads = make_photo_uploads(index % 40 + 1, 1, 2)
    return api.post("people", data={"name": f"P{index}"}, files=uploads)


def get_face_counts(api):
    people = api.list_items("people", limit=1000)
    assert len({person["name"] for person in people}) == len(people)
    return {person["name"]: person["face_count"] for person in people}


def query_sqlite(data_directory, statement):
    with closing(sqlite3.connect(data_directory / "facecone.db")) as connection:
        return connection.execute(statement).fetchall()


def test_kill_loses_no_acknowledged_enrollment_and_leaves_no_partial_person(
    store, start_server, start_api
):
    server, indexes, acknowledged_names = start_server(), itertools.count(), []

    def enroll_until_killed():
        with suppress(httpx.TransportError):
            for index in indexes:
                acknowledged_names.append(assert_success(post_person(server, index))["name"])

    with ThreadPoolExecutor() as executor:
        writers = [executor.submit(enroll_until_killed) for _ in range(3)]
        try:
            wait_until(lambda: len(acknowledged_names) >= 8)
        finally:
            server.kill()
    assert [writer.exception() for writer in writers] == [None] * 3
    api = start_api()
    face_counts = get_face_counts(api)
    assert set(acknowledged_names) <= set(face_counts)
    assert set(face_counts.values()) == {2}
    match = assert_success(api.post("identify", files=make_photo_uploads(1, 1, 2)))
    assert get_person_name(match) == "P0"


def test_killed_import_is_completed_by_rerun(store, start_api, tmp_path):
    names = np.repeat([f"P{index}" for index in range(150)], 2)
    vectors = np.random.default_rng(0).normal(size=(300, 128)).astype(np.float32)
    np.savez(path := tmp_path / "people.npz", names=names, vectors=vectors, external_ids=names)
    run_until_killed("INSERT INTO changes", 2, "import", path)
    api = start_api()
    face_counts = get_face_counts(api)
    assert 0 < len(face_counts) < 150
    assert set(face_counts.values()) == {2}
    report = json.loads(run_command("import", path, "--json").stdout)
    assert (report["created"], report["unchanged"]) == (150 - len(face_counts), len(face_counts))
    assert get_face_counts(api) == dict.fromkeys(names, 2)


def test_killed_migration_is_repeated_at_next_start(store, start_api):
    run_until_killed("CREATE TABLE", 5, "serve", "--port", 0)
    api = start_api()
    api.enroll("Ada", 1)
    assert get_person_name(api.identify(1)) == "Ada"


def test_scan_resumes_after_server_is_killed_or_terminated(
    slow_scans, start_server, start_api, tmp_path
):
    server = start_server()
    scan_path = queue_scan(server, tmp_path)
    partial_scan = wait_for_progress(server, scan_path, 0.4)  # past the checkpoint at 3 s
    server.kill()
    server = start_server()
    progress = assert_success(server.get(scan_path))["progress"]
    assert wait_for_progress(server, scan_path, progress + 0.05)["state"] == "running"
    server.process.terminate()
    server.process.wait(30)
    assert query_sqlite(tmp_path / "data", "SELECT state FROM scans") == [("queued",)]
    assert query_sqlite(tmp_path / "data", "SELECT * FROM leases") == []
    assert_scan_resumes(start_api(), scan_path, partial_scan)


def test_scan_resumes_after_worker_is_terminated_or_killed(
    postgres_url, redis_server, start_worker, start_api, monkeypatch, tmp_path
):
    monkeypatch.setenv("FACECONE_DATABASE_URL", postgres_url)
    monkeypatch.setenv("FACECONE_BROKER_URL", redis_server.url)
    first_worker, api = start_worker(), start_api()
    scan_path = queue_scan(api, tmp_path)
    wait_for_progress(api, scan_path, 0.05)
    first_worker.terminate()
    assert first_worker.wait(30) == 0
    assert assert_success(api.get(scan_path))["state"] == "queued"

    task = wait_until(lambda: redis_server.client.lindex(QUEUE_NAME, 0))
    redis_server.client.lpush(QUEUE_NAME, task, task)
    second_worker = start_worker()
    partial_scan = wait_for_progress(api, scan_path, 0.5)
    second_worker.kill()
    second_worker.wait()
    assert assert_success(api.get(scan_path))["state"] == "running"

    redis_server.client.flushall()
    start_worker()
    assert_scan_resumes(api, scan_path, partial_scan)
    wait_until(lambda: not any(api.services.settings.uploads_dir.iterdir()))

    redis_server.stop()
    scan_id = api.scan(write_clip(tmp_path / "outage.mp4", (2,)), wait=False)["id"]
    redis_server.start()
    assert get_person_name(wait_for_progress(api, f"scans/{scan_id}", 1)["tracks"][0]) == "Bo"


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit exists only on Linux")
def test_full_disk_returns_errors_and_leaves_store_intact(start_server, tmp_path):
    def limit_file_size(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    server, data_directory = start_server(), tmp_path / "data"
    server.enroll("Ada", 40)
    max_size = max(path.stat().st_size for path in data_directory.glob("facecone.db*")) + 200_000
    limit_file_size(max_size)
    responses = [post_person(server, index) for index in range(8)]
    assert parse_problem(responses[-1]) == (503, "store_unavailable")
    large_photo = encode_jpeg(load_orl_face(1, 1)) + bytes(max_size)
    upload_response = server.post("scans", files={"file": large_photo})
    assert parse_problem(upload_response) == (507, "disk_full")
    assert not any((data_directory / "uploads").iterdir())
    assert get_person_name(server.identify(40)) == "Ada"

    limit_file_size(resource.RLIM_INFINITY)
    responses.append(post_person(server, 8))
    acknowledged_names = [response.json()["name"] for response in responses if response.is_success]
    assert "P8" in acknowledged_names
    assert get_face_counts(server) == {"Ada": 5} | dict.fromkeys(acknowledged_names, 2)
    server.kill()
    assert query_sqlite(data_directory, "PRAGMA integrity_check") == [("ok",)]
