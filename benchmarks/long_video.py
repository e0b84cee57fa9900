"""An hour of video through `facecone scan`: track recall, identity switches, CPU use and memory.

python -m benchmarks.long_video DATA_DIRECTORY [--minutes 60] [--seed 0]
"""

import os
import subprocess
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections import defaultdict
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from sqlalchemy import select

from benchmarks.synthetic_video import (
    DISSOLVE_SECONDS,
    MAX_FRAME_SECONDS,
    Appearance,
    Shot,
    generate_shots,
    prepare_video,
)
from benchmarks.targets import Targets
from facecone_service.db import tables
from facecone_service.db.database import open_database
from facecone_service.db.serialization import decode_boxes
from facecone_service.settings import Settings

MIN_RECALL = 0.98
TOLERANCE_SECONDS = 0.5
MIN_BUSY_CORES = 1.6
MAX_MEMORY_RATIO = 1.1
"""Of the peak memory for the whole video to that for its first tenth."""


@dataclass(frozen=True)
class ScanMeasurement:
    trajectories: list[np.ndarray]
    """For each track, rows of time, x0, y0, x1, y1."""
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def measure_scan(video: Path) -> ScanMeasurement:
    with tempfile.TemporaryDirectory() as store_directory:
        environment = os.environ | {"FACECONE_DATA_DIR": store_directory, "FACECONE_MODEL": "sface"}
        command = [sys.executable, "-m", "facecone_service", "scan", str(video), "--json"]
        start = time.monotonic()
        process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        wall_seconds = time.monotonic() - start
        assert status == 0, f"facecone scan ended with wait status {status}"
        trajectories = read_trajectories(Path(store_directory))
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return ScanMeasurement(trajectories, wall_seconds, cpu_seconds, usage.ru_maxrss / 1024)


def read_trajectories(store_directory: Path) -> list[np.ndarray]:
    database = open_database(Settings(data_dir=store_directory))
    with closing(database), database.begin_read() as uow:
        return list(map(decode_boxes, uow.scalars(select(tables.tracks.c.boxes))))


def match_appearances(trajectory: np.ndarray, shots: list[Shot]) -> set[Appearance]:
    """Return the appearances that contain a box of `trajectory`. Dissolves are ignored."""
    start, end = trajectory[[0, -1], 0]
    candidates = [*shot.appearances for shot in shots if shot.start <= end and start < shot.end]
    matches, trajectory = set(), trajectory.copy()
    # A track ends when its last frame does, which can be one frame after the appearance's end.
    trajectory[-1, 0] = max(start, end - MAX_FRAME_SECONDS)
    for box_time, x0, y0, x1, y1 in trajectory:
        center = (x0 + x1) / 2, (y0 + y1) / 2
        is_in_dissolve = any(
            appearance.dissolves_in
            and abs(box_time - appearance.start) < DISSOLVE_SECONDS / 2
            and appearance.contains_point(appearance.start, *center)
            for appearance in candidates
        )
        if not is_in_dissolve:
            # The video's timestamps are rounded to the millisecond.
            matches |= {
                appearance
                for appearance in candidates
                if appearance.contains_point(box_time + 0.0005, *center)
            }
    return matches


def check_tracks(targets: Targets, trajectories: list[np.ndarray], shots: list[Shot]) -> None:
    spans_by_appearance, mixed_count = defaultdict(list), 0
    for trajectory in trajectories:
        matches, span = match_appearances(trajectory, shots), trajectory[[0, -1], 0]
        if len(people := {appearance.person for appearance in matches}) > 1:
            mixed_count += 1
            print(f"       identity switch: {span.round(1)} covers {sorted(people)}")
        for appearance in matches:
            spans_by_appearance[appearance].append(span)
    ground_truth = [
        appearance
        for shot in shots
        for appearance in shot.appearances
        if appearance.end - appearance.start >= 1
    ]
    tracked_count = 0
    for appearance in ground_truth:
        spans, start, end = spans_by_appearance[appearance], appearance.start, appearance.end
        if any(abs(span - (start, end)).max() <= TOLERANCE_SECONDS for span in spans):
            tracked_count += 1
        else:
            panel = f"{appearance.source.name}, {appearance.size[0]} wide"
            panel += ", dissolves in" * appearance.dissolves_in
            print(f"       missed: {start:.1f}-{end:.1f} ({panel}): {np.round(spans, 1).tolist()}")
    targets.check(
        tracked_count >= MIN_RECALL * len(ground_truth),
        f"{tracked_count}/{len(ground_truth)} ({tracked_count / len(ground_truth):.1%}) "
        f"appearances are one track, within {TOLERANCE_SECONDS} s at both ends",
    )
    targets.check(not mixed_count, f"{mixed_count} of {len(trajectories)} tracks span two people")


def remux_video(video: Path, path: Path) -> Path:
    """Copy the video stream into the container that the suffix of `path` selects."""
    with av.open(str(video)) as source, av.open(str(path), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    return path


def check_busy_cores(targets: Targets, container_name: str, scan: ScanMeasurement) -> None:
    busy_cores = scan.cpu_seconds / scan.wall_seconds
    summary = f"{container_name}: {busy_cores:.2f} cores busy for {scan.wall_seconds:.0f} s"
    targets.check(busy_cores >= MIN_BUSY_CORES, summary)


def main(data_directory: Path, minutes: float, seed: int) -> None:
    full_scan = measure_scan(video := prepare_video(data_directory, minutes, seed))
    short_scan = measure_scan(prepare_video(data_directory, minutes / 10, seed))
    with Targets() as targets:
        check_tracks(
            targets, full_scan.trajectories, generate_shots(data_directory, minutes * 60, seed)
        )
        check_busy_cores(targets, "mp4", full_scan)
        for suffix in "ts", "h264":
            with tempfile.TemporaryDirectory() as directory:
                remuxed_video = remux_video(video, Path(directory, f"video.{suffix}"))
                check_busy_cores(targets, suffix, measure_scan(remuxed_video))
        targets.check(
            full_scan.peak_megabytes <= MAX_MEMORY_RATIO * short_scan.peak_megabytes,
            f"peak memory {full_scan.peak_megabytes:.0f} MB, "
            f"and {short_scan.peak_megabytes:.0f} MB for a tenth of the video",
        )


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
