"""RTSP cameras at 720p: identification latency, CPU time, and recovery from failures.

python -m benchmarks.cameras DATA_DIRECTORY [--cameras 32]
"""

import json
import threading
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from typing import Any

import av
import cv2
import httpx
import numpy as np

from benchmarks.baseline import SAMPLING_FPS, OpenCvBaseline
from benchmarks.camera_clips import encode_camera_clip
from benchmarks.protocols import list_three_photo_people
from benchmarks.server import add_camera, get_cpu_seconds, start_server
from benchmarks.targets import Targets
from facecone.arrays import Image
from facecone.media import open_media
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    ServerProcess,
    get_person_name,
    wait_until,
)
from tests.support.mock_cameras import RtspPublisher, run_mediamtx

FPS, FRAME_SIZE = 15, (1280, 720)
LOOP_SECONDS, APPEARANCE_SECONDS = 16, 4
"""Consecutive cameras are offset by 1 s in their loops, so a quarter show a face at any time."""
SUBJECTS = "Al_Pacino", "Alanis_Morissette", "Bill_Clinton", "Sylvester_Stallone"
DISTRACTOR_COUNT = 100
OUTAGE_SECONDS = 30
MAX_LATENCY_SECONDS = 1.0
MAX_CPU_RATIO_TO_BASELINE = 1 / 5
MAX_IDLE_CPU_RATIO_TO_DECODING = 1.5

type Event = dict[str, Any]


def render_loop(
    data_directory: Path, subject: str | None, size: tuple[int, int] = FRAME_SIZE
) -> Iterator[Image]:
    """Yield a room with sensor noise. The clip of `subject` crosses it at the loop's start."""
    with open_media(next((data_directory / "clips").glob("mostly_empty_room*"))) as media:
        background_image = cv2.resize(next(media.read_frames()).image, size)
    rng = np.random.default_rng(0)
    backgrounds = [
        cv2.add(background_image, rng.normal(0, 2, background_image.shape), dtype=cv2.CV_8U)
        for _ in range(7)
    ]
    subject_frames = []
    if subject:
        with open_media(data_directory / "ytc" / f"{subject}.avi") as media:
            frames = [cv2.resize(frame.image, (480, 360)) for frame in media.read_frames()][::2]
        subject_frames = list(islice(cycle(frames + frames[::-1]), APPEARANCE_SECONDS * FPS))
    for index in range(LOOP_SECONDS * FPS):
        image = backgrounds[index % len(backgrounds)].copy()
        if index < len(subject_frames):
            image[150:510, 200 + 6 * index : 680 + 6 * index] = subject_frames[index]
        yield image


def measure_baseline_load(clips: list[Path]) -> float:
    """Return the baseline's CPU seconds per second, excluding decoding and color conversion."""
    baseline, cpu_seconds = OpenCvBaseline(), 0.0
    for clip in clips:
        with open_media(clip) as media:
            for frame in islice(media.read_frames(), 0, None, FPS // SAMPLING_FPS):
                image, start = frame.image, time.process_time()
                baseline.extract_faces(image)
                cpu_seconds += time.process_time() - start
    return cpu_seconds / LOOP_SECONDS / len(clips)


def measure_decoding_load(url: str, seconds: int) -> float:
    """Return PyAV's CPU seconds per second for only receiving and decoding a stream."""
    with av.open(url, container_options={"rtsp_transport": "tcp"}, timeout=10) as container:
        container.streams.video[0].cctx.thread_count = 1
        frames = (frame for packet in container.demux() for frame in packet.decode())
        next(islice(frames, 2 * FPS, None))  # skips the backlog that accumulates while opening
        start = time.thread_time()
        next(islice(frames, seconds * FPS - 1, None))
        return (time.thread_time() - start) / seconds


@dataclass
class Deployment:
    server: ServerProcess
    urls: list[str]
    identifiable_subjects: set[str]

    def read_health(self) -> list[dict[str, Any]]:
        return [camera["health"] for camera in self.server.list_items("cameras")]

    def wait_until_live(self) -> None:
        wait_until(lambda: all(health["state"] == "live" for health in self.read_health()))

    def sample_health(self, seconds: int) -> tuple[np.ndarray, np.ndarray]:
        """Return frame rates and lags, sampled every 2 s, of shape (n_samples, n_cameras)."""
        samples, deadline = [], time.time() + seconds
        while time.time() < deadline:
            time.sleep(2)
            healths = self.read_health()[: len(self.urls)]
            samples.append([(health["fps"], health["lag"] or 0) for health in healths])
        return np.array(samples)[..., 0], np.array(samples)[..., 1]

    def measure_load(self, seconds: int) -> tuple[float, float, np.ndarray, np.ndarray]:
        """Return the per-camera load of the server and of plain decoding, and `sample_health`."""
        with ThreadPoolExecutor() as pool:
            futures = [pool.submit(measure_decoding_load, url, seconds) for url in self.urls[:4]]
            start, initial_cpu_seconds = time.time(), get_cpu_seconds(self.server)
            frame_rates, lags = self.sample_health(seconds)
            cpu_seconds = get_cpu_seconds(self.server) - initial_cpu_seconds
            server_load = cpu_seconds / (time.time() - start) / len(self.urls)
        return server_load, mean(future.result() for future in futures), frame_rates, lags


def collect_events(server: ServerProcess, events: list[Event]) -> None:
    with (
        suppress(httpx.HTTPError),
        server.http.stream("GET", f"{DEFAULT_GALLERY_PATH}/events") as response,
    ):
        for line in response.iter_lines():
            if line.startswith("data:"):
                events.append(json.loads(line[5:]) | {"received_at": time.time()})


def find_identifiable_subjects(server: ServerProcess, clips: list[Path]) -> set[str]:
    """Return the subjects that a scan of their whole clip identifies. Only they have a latency."""
    names = {get_person_name(track) for clip in clips for track in server.scan(clip)["tracks"]}
    print(f"Not identified even by a scan, so not timed: {sorted(set(SUBJECTS) - names)}")
    return names & set(SUBJECTS)


def compute_latencies(
    events: list[Event], publishers: list[RtspPublisher], deployment: Deployment, start: float
) -> list[float]:
    """Return, for each appearance in two loops, the seconds from its first frame to its event."""
    latencies = []
    for index, publisher in enumerate(publishers):
        if (subject := SUBJECTS[index % len(SUBJECTS)]) not in deployment.identifiable_subjects:
            continue
        event_times = [
            (datetime.fromisoformat(event["time"]).timestamp(), event["received_at"])
            for event in events
            if (event["kind"], event["camera"]) == ("known", deployment.urls[index])
            and event["person"]["name"] == subject
        ]
        first_appearance = start + (publisher.start_time - index - start) % LOOP_SECONDS
        for appeared_at in (first_appearance, first_appearance + LOOP_SECONDS):
            delays = [
                received_at - appeared_at
                for frame_time, received_at in event_times
                if 0 <= frame_time - appeared_at < APPEARANCE_SECONDS + 1
            ]
            latencies.append(min(delays, default=np.inf))
    return latencies


def check_active_scenes(
    targets: Targets, deployment: Deployment, publishers: list[RtspPublisher], baseline_load: float
) -> None:
    events: list[Event] = []
    threading.Thread(target=collect_events, args=(deployment.server, events), daemon=True).start()
    start = time.time()
    server_load, decoding_load, frame_rates, lags = deployment.measure_load(2 * LOOP_SECONDS)
    latencies = compute_latencies(events, publishers, deployment, start)
    median, p95 = np.percentile(latencies, [50, 95], method="higher")
    targets.check(
        p95 < MAX_LATENCY_SECONDS,
        f"latency of {len(latencies)} appearances: median {median:.2f} s, p95 {p95:.2f} s, "
        f"{np.isinf(latencies).sum()} never identified",
    )
    early_lag, late_lag = (np.percentile(half, 95) for half in np.array_split(lags, 2))
    targets.check(late_lag < early_lag + 0.1, f"lag, p95: {early_lag:.2f} s, then {late_lag:.2f} s")
    targets.check(frame_rates.mean() > 0.95 * FPS, f"frames per second: {frame_rates.mean():.1f}")
    analysis_load = server_load - decoding_load
    targets.check(
        analysis_load <= MAX_CPU_RATIO_TO_BASELINE * baseline_load,
        f"CPU ms per second per camera: {server_load * 1e3:.1f}, "
        f"of which decoding {decoding_load * 1e3:.1f}; "
        f"the rest is {analysis_load / baseline_load:.2f} of OpenCV's {baseline_load * 1e3:.0f}",
    )


def check_failing_cameras(
    targets: Targets, deployment: Deployment, directory: Path, clip: Path, smaller_clip: Path
) -> None:
    """Add three cameras: one stalls, one reconnects at a lower resolution, one is unreachable."""
    stopped_rtsp_server, base_url = run_mediamtx(directory), deployment.urls[0].rpartition("/")[0]
    stalled_url, resized_url = f"{base_url}/stalled", f"{base_url}/resized"
    unreachable_url = f"{stopped_rtsp_server.url}/unreachable"
    with ExitStack() as stack:
        stalled_publisher = stack.enter_context(closing(RtspPublisher(clip, stalled_url)))
        resized_publisher = stack.enter_context(closing(RtspPublisher(clip, resized_url)))
        camera_ids = [add_camera(deployment.server, url) for url in (stalled_url, resized_url)]
        deployment.wait_until_live()
        camera_ids.append(add_camera(deployment.server, unreachable_url))
        stalled_publisher.is_paused = True
        resized_publisher.close()
        frame_rates, _ = deployment.sample_health(OUTAGE_SECONDS)
        states = [health["state"] for health in deployment.read_health()[len(deployment.urls) :]]
        targets.check(states == ["stalled", "offline", "offline"], f"failing cameras: {states}")
        min_fps = frame_rates.mean(axis=0).min()
        targets.check(min_fps > 0.95 * FPS, f"the slowest healthy camera: {min_fps:.1f} fps")

        stalled_publisher.is_paused = False
        stack.enter_context(closing(RtspPublisher(smaller_clip, resized_url)))
        stack.enter_context(stopped_rtsp_server)
        stack.enter_context(closing(RtspPublisher(clip, unreachable_url)))
        start = time.time()
        deployment.wait_until_live()
        widths = [health["width"] for health in deployment.read_health()[len(deployment.urls) :]]
        summary = f"all recovered after {time.time() - start:.0f} s, with widths {widths}"
        targets.check(widths == [1280, 640, 1280], summary)
        for camera_id in camera_ids:
            deployment.server.delete(f"cameras/{camera_id}")


def check_static_scenes(targets: Targets, deployment: Deployment) -> None:
    server_load, decoding_load, _, _ = deployment.measure_load(10)
    targets.check(
        server_load < MAX_IDLE_CPU_RATIO_TO_DECODING * decoding_load,
        f"a static scene: {server_load * 1e3:.1f} CPU ms per second, "
        f"{server_load / decoding_load:.2f} times its decoding",
    )


def main(data_directory: Path, camera_count: int) -> None:
    clips = [encode_camera_clip(name, render_loop(data_directory, name), FPS) for name in SUBJECTS]
    static_clip = encode_camera_clip("still", render_loop(data_directory, None), FPS)
    smaller_clip = encode_camera_clip("smaller", render_loop(data_directory, None, (640, 360)), FPS)
    baseline_load = measure_baseline_load(clips)
    distractors = list_three_photo_people(data_directory)[:DISTRACTOR_COUNT]
    people = {*distractors, *(data_directory / "lfw" / name for name in SUBJECTS)}
    with Targets() as targets, ExitStack() as stack:
        server, directory = start_server(stack, sorted(people))
        rtsp_server = stack.enter_context(run_mediamtx(directory))
        urls = [f"{rtsp_server.url}/{index}" for index in range(camera_count)]
        deployment = Deployment(server, urls, find_identifiable_subjects(server, clips))

        def publish_clips(clips: list[Path]) -> list[RtspPublisher]:
            publishers = (
                RtspPublisher(clips[index % len(clips)], url, index % LOOP_SECONDS * FPS)
                for index, url in enumerate(urls)
            )
            return [stack.enter_context(closing(publisher)) for publisher in publishers]

        publishers = publish_clips(clips)
        for url in urls:
            add_camera(server, url)
        deployment.wait_until_live()
        time.sleep(2)
        check_active_scenes(targets, deployment, publishers, baseline_load)
        check_failing_cameras(targets, deployment, directory, static_clip, smaller_clip)
        for publisher in publishers:
            publisher.close()
        publish_clips([static_clip])
        time.sleep(2)
        deployment.wait_until_live()
        check_static_scenes(targets, deployment)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--cameras", dest="camera_count", type=int, default=32)
    main(**vars(parser.parse_args()))
