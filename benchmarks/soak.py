"""Memory growth under continuous short tracks on three cameras, one of which keeps disconnecting.

python -m benchmarks.soak DATA_DIRECTORY [--minutes 20]
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import cv2
import psutil

from benchmarks.camera_clips import encode_camera_clip
from benchmarks.protocols import list_three_photo_people, read_image
from benchmarks.server import add_camera, get_cpu_seconds, start_server
from benchmarks.synthetic_video import LFW_SUBJECT_CROP
from benchmarks.targets import Targets
from facecone.arrays import Image
from tests.support.mock_cameras import RtspPublisher, run_mediamtx
from tests.support.samples import compose_scene

FPS, FRAME_SIZE, PERSON_COUNT = 10, (320, 240), 40
DISCONNECT_INTERVAL_SECONDS = 10
MAX_GROWTH_MB = 5.0
"""From the second quarter of the run to the last."""
RETENTION_DAYS = 120 / 86_400
"""Short enough that tracks expire during the run, as they do in a long deployment."""


def render_short_tracks(person_directories: list[Path]) -> Iterator[Image]:
    """Yield each person moving left for 1 s, at a varying scale, and then 0.5 s without a face."""
    for index, directory in enumerate(person_directories):
        face = read_image(max(directory.iterdir()))[LFW_SUBJECT_CROP]
        scene = compose_scene(face, size=FRAME_SIZE, scale=0.6 + index % 7 / 10)
        for offset_x in range(0, 4 * FPS, 4):
            yield cv2.copyMakeBorder(scene[:, offset_x:], 0, 0, 0, offset_x, cv2.BORDER_REPLICATE)
        yield from [compose_scene(size=FRAME_SIZE)] * (FPS // 2)


def main(data_directory: Path, minutes: float) -> None:
    people = list_three_photo_people(data_directory)[:PERSON_COUNT]
    clip = encode_camera_clip("soak", render_short_tracks(people), FPS)
    with ExitStack() as stack, Targets() as targets:
        server, directory = start_server(stack, people[::2], FACECONE_RETENTION_DAYS=RETENTION_DAYS)
        rtsp_server = stack.enter_context(run_mediamtx(directory))
        urls = [f"{rtsp_server.url}/{index}" for index in range(3)]
        for index in range(2):
            stack.enter_context(closing(RtspPublisher(clip, urls[index], 200 * index)))
        for url in urls:
            add_camera(server, url)

        process = psutil.Process(server.process.pid)
        start, initial_cpu_seconds = time.monotonic(), get_cpu_seconds(server)
        memory_mb, handle_counts, event_ids = [], [], []
        while (elapsed := time.monotonic() - start) < 60 * minutes:
            with closing(RtspPublisher(clip, urls[2], 400)):
                time.sleep(DISCONNECT_INTERVAL_SECONDS)
            memory_mb.append(process.memory_info().rss / 1e6)
            handle_counts.append(process.num_fds() + process.num_threads())
            event_ids.append(int(server.list_items("events/recent", limit=1)[0]["id"]))
            print(f"{elapsed:5.0f} s {memory_mb[-1]:7.1f} MB {event_ids[-1]:6} events", flush=True)

        track_count = max(int(event["track_id"]) for event in server.list_items("events/recent"))
        busy_cores = (get_cpu_seconds(server) - initial_cpu_seconds) / elapsed
        print(f"{track_count} tracks in {elapsed / 60:.1f} minutes, on {busy_cores:.2f} of a core")
        targets.check(len(set(event_ids)) == len(event_ids), "every interval had new events")
        initial_median, final_median = _compute_quarter_medians(memory_mb)
        targets.check(
            final_median - initial_median < MAX_GROWTH_MB,
            f"memory: {initial_median:.1f}, then {final_median:.1f} MB",
        )
        initial_median, final_median = _compute_quarter_medians(handle_counts)
        targets.check(
            final_median - initial_median < 5,
            f"threads and open files: {initial_median}, then {final_median}",
        )


def _compute_quarter_medians(samples: list[float]) -> tuple[float, float]:
    """Return the medians of the second and the last quarter of `samples`."""
    quarter_length = max(1, len(samples) // 4)
    return median(samples[quarter_length : 2 * quarter_length]), median(samples[-quarter_length:])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    main(**vars(parser.parse_args()))
