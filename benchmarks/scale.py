"""Import, restart and identification at scale, through the command line and a real server.

python -m benchmarks.scale [--people 10000 1000000] [--postgres URL]

The people are random vectors: `benchmarks.million` measures accuracy. Linux only.
"""

import argparse
import json
import os
import re
import secrets
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from http.client import HTTPConnection
from pathlib import Path

import faiss
import numpy as np
from sqlalchemy import create_engine, make_url

from benchmarks.targets import Targets
from benchmarks.timing import measure_seconds
from facecone.arrays import Matrix
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    FACECONE_COMMAND,
    ServerProcess,
    assert_success,
)

EMBEDDING_DIM, FRAMES_PER_TRACK, TRACK_COUNT = 128, 12, 1_000
MILLION = 1_000_000
MIN_SPEEDUP = 6
WRITE_INTERVAL_SECONDS = 0.1


def read_peak_megabytes(pid: int) -> float:
    match = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 / 1e6 if match else 0.0


def measure_exact_search(vectors: Matrix, tracks: Matrix) -> tuple[float, float]:
    """Return the median milliseconds of a flat search for a track's mean, and for its frames."""
    faiss.omp_set_num_threads(1)
    index = faiss.IndexFlatIP(EMBEDDING_DIM)
    index.add(vectors)

    def search_mean(track: Matrix) -> None:
        index.search(track.mean(axis=0)[None], 5)

    pooled_seconds = [measure_seconds(search_mean, track) for track in tracks[:100]]
    framewise_seconds = [measure_seconds(index.search, track, 5) for track in tracks[:20]]
    return 1000 * float(np.median(pooled_seconds)), 1000 * float(np.median(framewise_seconds))


def check_import(targets: Targets, path: Path, environment: dict[str, str]) -> None:
    start, peak_mb = time.perf_counter(), 0.0
    with subprocess.Popen(
        [*FACECONE_COMMAND, "import", path], env=os.environ | environment
    ) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, read_peak_megabytes(process.pid))
            time.sleep(0.05)
    seconds = time.perf_counter() - start
    targets.check(process.returncode == 0 and seconds < 120, f"imported in {seconds:.1f} s")
    targets.check(peak_mb < 1000, f"the import's peak: {peak_mb:.0f} MB resident")


def identify_tracks(server: ServerProcess, tracks: Matrix) -> tuple[list[float], list[str]]:
    """Return each request's latency in milliseconds, and the name of its top candidate."""
    bodies = [json.dumps({"vectors": track.tolist()}).encode() for track in tracks]
    headers, names = {"Content-Type": "application/json"}, []
    with closing(HTTPConnection("127.0.0.1", server.port)) as http:

        def send_request(body: bytes) -> None:
            http.request("POST", f"{DEFAULT_GALLERY_PATH}/identify/vectors", body, headers)
            names.append(json.load(http.getresponse())["candidates"][0]["person"]["name"])

        return [1000 * measure_seconds(send_request, body) for body in bodies], names


def replace_people(server: ServerProcess, stop_event: threading.Event) -> int:
    """Enroll a new person and delete an old one until `stop_event` is set; return the count."""
    rng, count = np.random.default_rng(1), 0
    while not stop_event.wait(WRITE_INTERVAL_SECONDS):
        vectors = rng.standard_normal((5, EMBEDDING_DIM)).tolist()
        body = {"people": [{"name": f"new {count}", "vectors": vectors}]}
        assert assert_success(server.post("people/import", json=body))["created"] == 1
        (old_person,) = server.list_items("people", external_id=f"id-{TRACK_COUNT + count}")
        assert_success(server.delete(f"people/{old_person['id']}"))
        count += 1
    return count


def check_latency_during_writes(targets: Targets, server: ServerProcess, tracks: Matrix) -> None:
    stop_event = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(replace_people, server, stop_event)
        try:
            latencies, _ = identify_tracks(server, np.concatenate([tracks, tracks]))
        finally:
            stop_event.set()
    median, p99 = np.percentile(latencies, [50, 99])
    summary = f"median {median:.2f} ms, p99 {p99:.2f} ms ({p99 / median:.1f} times)"
    summary += f" during {future.result()} enrollments and as many deletions"
    targets.check(p99 <= 3 * median and future.result(), summary)


def check_store(targets: Targets, person_count: int, directory: Path, database_url: str) -> None:
    rng = np.random.default_rng(0)
    vectors = rng.standard_normal((person_count, EMBEDDING_DIM), np.float32)
    noise = rng.standard_normal((TRACK_COUNT, FRAMES_PER_TRACK, EMBEDDING_DIM), np.float32)
    tracks = vectors[:TRACK_COUNT, None] + noise
    names = [f"Person {index}" for index in range(person_count)]
    external_ids = [f"id-{index}" for index in range(person_count)]
    np.savez(directory / "people.npz", names=names, external_ids=external_ids, vectors=vectors)
    environment = {
        "FACECONE_DATA_DIR": str(directory / "data"),
        "FACECONE_DATABASE_URL": database_url,
        "FACECONE_MODEL": "sface",
        "FACECONE_API_KEY": "",
    }
    check_import(targets, directory / "people.npz", environment)
    pooled_ms, framewise_ms = measure_exact_search(vectors, tracks)
    start = time.perf_counter()
    with ServerProcess(**environment) as server:
        assert_success(server.get("/readyz"))
        identify_tracks(server, tracks[:1])
        seconds = time.perf_counter() - start
        targets.check(seconds < 10, f"first response {seconds:.1f} s after start-up")
        latencies, top_names = identify_tracks(server, tracks)
        targets.check(top_names == names[:TRACK_COUNT], f"rank 1 for all {TRACK_COUNT} tracks")
        median, p99 = np.percentile(latencies, [50, 99])
        summary = f"{median:.2f} ms over HTTP (p99 {p99:.2f}); IndexFlatIP takes"
        summary += f" {pooled_ms:.2f} ms for the mean and {framewise_ms:.2f} ms for the frames"
        if person_count >= MILLION:
            speedup = pooled_ms / median
            targets.check(speedup >= MIN_SPEEDUP, f"{summary}: {speedup:.1f} times as fast")
        else:
            print(f"       {summary}")
        check_latency_during_writes(targets, server, tracks)
        peak_mb = read_peak_megabytes(server.process.pid)
        targets.check(peak_mb < 1000, f"the server's peak: {peak_mb:.0f} MB resident")


@contextmanager
def create_temporary_database(server_url: str) -> Iterator[str]:
    url, name = make_url(server_url), f"scale_{secrets.token_hex(6)}"
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[10_000, MILLION])
    parser.add_argument("--postgres", help="also measure a temporary database on this server")
    arguments = parser.parse_args()
    with Targets() as targets:
        for person_count in arguments.people:
            databases: dict[str, AbstractContextManager[str]] = {"SQLite": nullcontext("")}
            if arguments.postgres:
                databases["PostgreSQL"] = create_temporary_database(arguments.postgres)
            for backend, database in databases.items():
                print(f"{person_count:,} people on {backend}", flush=True)
                with tempfile.TemporaryDirectory() as directory, database as database_url:
                    check_store(targets, person_count, Path(directory), database_url)


if __name__ == "__main__":
    main()
