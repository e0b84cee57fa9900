"""A server's CPU time and memory at ten times the usual input, and ten times its request limit.

python -m benchmarks.overload DATA_DIRECTORY
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import httpx
import numpy as np
import psutil

from benchmarks.protocols import read_image
from benchmarks.server import get_cpu_seconds, start_server
from benchmarks.targets import Targets
from tests.support.api_client import ServerProcess, assert_success
from tests.support.samples import compose_scene, encode_jpeg, write_video

MAX_REQUESTS, BURST_COUNT, OVERSIZED_CLIENT_COUNT = 8, 8, 64
MAX_BURST_GROWTH_MB = 30
"""The increase of peak memory from the first burst of clients to the last."""
MAX_OVERSIZED_GROWTH_MB = 600

type Request = tuple[str, dict[str, Any]]
"""A path in the gallery, and the keyword arguments of `httpx.post`."""


def measure_usage(server: ServerProcess, workload: Callable[[], object]) -> tuple[float, float]:
    """Return the server's CPU seconds and peak resident megabytes while `workload` runs."""
    process = psutil.Process(server.process.pid)
    initial_cpu_seconds, peak_bytes = get_cpu_seconds(server), 0
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(workload)
        while not (peak_bytes and future.done()):
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.005)
        future.result()
    return get_cpu_seconds(server) - initial_cpu_seconds, peak_bytes / 1e6


def make_request_builders(photo: Path, directory: Path) -> dict[str, Callable[[int], Request]]:
    """Return, by the usual size of an input, a function that scales that input by `factor`."""
    face, rng = read_image(photo), np.random.default_rng(0)

    def build_files_request(factor: int) -> Request:
        frames = [
            encode_jpeg(np.roll(face, index % 7, 0) // 2 + index) for index in range(5 * factor)
        ]
        return "identify", {"files": [("files", frame) for frame in frames]}

    def build_vectors_request(factor: int) -> Request:
        vectors = rng.normal(size=(200 * factor, 128))
        return "identify/vectors", {"json": {"vectors": vectors.tolist()}}

    def build_photo_request(factor: int) -> Request:
        side = round((2e6 * factor) ** 0.5)
        return "identify", {"files": {"files": encode_jpeg(cv2.resize(face, (side, side)))}}

    def build_video_request(factor: int) -> Request:
        frames = [
            compose_scene(np.roll(face, index % 20, 1), scale=1) for index in range(50 * factor)
        ]
        content = write_video(directory / "clip.mp4", frames).read_bytes()
        return "scans?wait=true", {"files": {"file": content}}

    def build_import_request(factor: int) -> Request:
        face_sets = rng.normal(size=(300 * factor, 1, 128)).tolist()
        people = [{"name": str(vectors[0][0]), "vectors": vectors} for vectors in face_sets]
        return "people/import", {"json": {"people": people}}

    return {
        "5 files": build_files_request,
        "200 vectors": build_vectors_request,
        "2 megapixels": build_photo_request,
        "5 s of video": build_video_request,
        "300 people": build_import_request,
    }


def send_requests(server: ServerProcess, requests: list[Request]) -> None:
    for path, options in requests:
        assert_success(server.post(path, **options))


def check_input_scaling(
    targets: Targets, server: ServerProcess, photo: Path, directory: Path
) -> None:
    """The usual size is sent five times, because one request is below the CPU clock's precision."""
    for title, build_request in make_request_builders(photo, directory).items():
        send_requests(server, [build_request(1)])
        usual_requests = [build_request(1) for _ in range(5)]
        total_seconds, usual_mb = measure_usage(
            server, partial(send_requests, server, usual_requests)
        )
        large_seconds, large_mb = measure_usage(
            server, partial(send_requests, server, [build_request(10)])
        )
        usual_seconds = total_seconds / 5
        targets.check(
            large_seconds <= 10 * usual_seconds and large_mb <= 10 * usual_mb,
            f"{title}, and ten times that: {usual_seconds:.3f} to {large_seconds:.2f} s, "
            f"{usual_mb:.0f} to {large_mb:.0f} MB",
        )


def send_burst(
    server: ServerProcess,
    client_count: int,
    requests_per_client: int,
    request: Request,
    status_counts: Counter[int],
) -> None:
    """Send `request` concurrently on new connections, and add to `status_counts`."""
    path, options = request
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    url = f"{server.url}/v1/galleries/default/{path}"
    with httpx.Client(limits=limits, timeout=60) as http, ThreadPoolExecutor(client_count) as pool:
        request_indices = range(client_count * requests_per_client)
        status_counts.update(
            pool.map(lambda _: http.post(url, **options).status_code, request_indices)
        )


def check_back_pressure(targets: Targets, server: ServerProcess, photo: Path) -> None:
    request = "identify", {"files": {"files": photo.read_bytes()}}
    client_count, status_counts = 10 * MAX_REQUESTS, Counter[int]()
    burst = partial(send_burst, server, client_count, 2, request, status_counts)
    peaks_mb = [round(measure_usage(server, burst)[1]) for _ in range(BURST_COUNT)]
    targets.check(
        set(status_counts) == {200, 429}, f"{client_count} clients: {dict(status_counts)}"
    )
    targets.check(
        peaks_mb[-1] - peaks_mb[0] < MAX_BURST_GROWTH_MB, f"each burst's peak: {peaks_mb} MB"
    )
    status_counts.clear()
    send_burst(server, MAX_REQUESTS // 2, 3, request, status_counts)
    targets.check(set(status_counts) == {200}, f"immediately afterward: {dict(status_counts)}")


def check_oversized_requests(targets: Targets, server: ServerProcess) -> None:
    """The first body is rejected while it is received; the second is small enough to be parsed."""
    initial_mb = psutil.Process(server.process.pid).memory_info().rss / 1e6
    for vector_count, embedding_dim in (1_000_000, 6), (3_000, 128):
        body = json.dumps(
            {"vectors": [[0.5] * embedding_dim] * vector_count}, separators=(",", ":")
        )
        options = {"content": body.encode(), "headers": {"Content-Type": "application/json"}}
        request, status_counts = ("identify/vectors", options), Counter[int]()
        burst = partial(send_burst, server, OVERSIZED_CLIENT_COUNT, 1, request, status_counts)
        seconds, peak_mb = measure_usage(server, burst)
        targets.check(
            set(status_counts) <= {413, 422} and peak_mb - initial_mb < MAX_OVERSIZED_GROWTH_MB,
            f"{OVERSIZED_CLIENT_COUNT} concurrent requests of {vector_count} vectors: "
            f"{dict(status_counts)}, {seconds / OVERSIZED_CLIENT_COUNT:.2f} s each, "
            f"{initial_mb:.0f} to {peak_mb:.0f} MB",
        )


def main(data_directory: Path) -> None:
    person_directory = min((data_directory / "lfw").iterdir())
    photo = min(person_directory.iterdir())
    with Targets() as targets:
        with ExitStack() as stack:
            server, directory = start_server(
                stack, [person_directory], FACECONE_MAX_REQUESTS=MAX_REQUESTS
            )
            check_input_scaling(targets, server, photo, directory)
            check_back_pressure(targets, server, photo)
        with ExitStack() as stack:
            check_oversized_requests(targets, start_server(stack, [])[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    main(parser.parse_args().data_directory)
