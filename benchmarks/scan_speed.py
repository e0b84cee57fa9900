"""Scanning against the OpenCV baseline: CPU time, recall of appearances, and identity switches.

python -m benchmarks.scan_speed DATA_DIRECTORY [--edit-minutes 10] [--repeats 3]
"""

import math
import os
import time
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import compress
from pathlib import Path
from statistics import geometric_mean
from typing import Any, get_args

import numpy as np
from scipy.cluster.hierarchy import fclusterdata

from benchmarks.baseline import BaselineFace, OpenCvBaseline
from benchmarks.synthetic_video import prepare_video
from benchmarks.targets import Targets
from facecone.faces import Model, load_model
from facecone.inference.session import Precision
from facecone.media import open_media
from facecone.tracking import Track, track
from facecone.tracking.boxes import compute_iou

MAX_CPU_RATIOS = {"auto": 1 / 10, "f32": 1 / 7}
"""The target for `auto` assumes a CPU with bf16."""
MIN_RECALL = 0.98
MAX_GAP_SECONDS = 0.45
"""Allows the baseline to miss a face in one sampled frame without ending its appearance."""
EDIT_SEED, EDIT_SCALE = 1, 3
"""The edit is the synthetic video, enlarged to 1920x1080."""


@dataclass(frozen=True)
class ClipMeasurement:
    """The result and the CPU time of each method on one clip."""

    clip: Path
    results: dict[str, Any]
    cpu_seconds: dict[str, float]


def measure_clip(
    clip: Path, methods: dict[str, Callable[[Path], object]], repeat_count: int
) -> ClipMeasurement:
    """Take each method's minimum time. They are interleaved, so that load affects them equally."""
    results, cpu_seconds = {}, dict.fromkeys(methods, math.inf)
    for _ in range(repeat_count):
        for name, method in methods.items():
            start = time.process_time()
            results[name] = method(clip)
            cpu_seconds[name] = min(cpu_seconds[name], time.process_time() - start)
    return ClipMeasurement(clip, results, cpu_seconds)


def scan_clip(model: Model, clip: Path) -> list[Track]:
    with open_media(clip) as media:
        return list(track(model, media))


def decode_clip(clip: Path) -> float:
    """Decode the frames that a scan decodes, and return the time of the first."""
    with open_media(clip) as media:
        return min(frame.time for frame in media.read_frames(sparse=True))


def link_appearances(faces: list[BaselineFace]) -> list[list[BaselineFace]]:
    """Link faces by IoU and cosine similarity, and return the sequences of at least 1 s."""
    appearances: list[list[BaselineFace]] = []
    for face in faces:
        for appearance in appearances:
            previous_face = appearance[-1]
            is_consecutive = 0 < face.time - previous_face.time < MAX_GAP_SECONDS
            is_overlapping = compute_iou(tuple(face.box), tuple(previous_face.box)) > 0.2
            if is_consecutive and is_overlapping and face.embedding @ previous_face.embedding > 0.4:
                appearance.append(face)
                break
        else:
            appearances.append([face])
    # Five sampled frames span 0.8 s, and represent 1 s.
    return [
        appearance for appearance in appearances if appearance[-1].time - appearance[0].time > 0.75
    ]


def covers_face(face_track: Track, face: BaselineFace, first_frame_time: float) -> bool:
    face_time, boxes = first_frame_time + face.time, face_track.boxes
    box = tuple(np.interp(face_time, boxes[:, 0], coordinates) for coordinates in boxes[:, 1:].T)
    is_active = face_track.start - 0.1 <= face_time <= face_track.end + 0.1
    return is_active and compute_iou(box, tuple(face.box)) > 0.4


def count_mixed_tracks(is_covered: np.ndarray, faces: list[BaselineFace], person_count: int) -> int:
    """Count the tracks that cover two clusters of the baseline's embeddings.

    `is_covered` has shape (n_tracks, n_faces).
    """
    embeddings = [face.embedding for face in faces]
    labels = fclusterdata(embeddings, person_count, "maxclust", method="ward")
    return sum(len(set(labels[row])) > 1 for row in is_covered)


def check_tracks(targets: Targets, precision: str, measurements: list[ClipMeasurement]) -> float:
    """Print each clip's results, check the tracks, and return the mean CPU ratio to OpenCV."""
    baseline_ratios, decoding_ratios, coverages = [], [], []
    print(
        f"{'CPU ms':26}{'OpenCV':>8}{'scan':>6}{'decode':>8}{'ratio':>7}{'tracks':>8}{'recall':>7}"
    )
    methods = precision, "OpenCV", "decode"
    for measurement in measurements:
        tracks, faces, first_frame_time = (measurement.results[name] for name in methods)
        scan_ms, baseline_ms, decoding_ms = (
            1e3 * measurement.cpu_seconds[name] for name in methods
        )
        is_covered = np.array(
            [
                [covers_face(face_track, face, first_frame_time) for face in faces]
                for face_track in tracks
            ]
        )
        covered_faces = {*compress(faces, row) for row in is_covered}
        clip_coverages = [
            len(covered_faces.intersection(appearance)) / len(appearance)
            for appearance in link_appearances(faces)
        ]
        if measurement.clip.name == "three_people.avi":
            mixed_count = count_mixed_tracks(is_covered, faces, person_count=3)
            targets.check(not mixed_count, f"{mixed_count} tracks mix people in three_people.avi")
        baseline_ratios.append(scan_ms / baseline_ms)
        decoding_ratios.append(scan_ms / decoding_ms)
        coverages += clip_coverages
        print(
            f"{measurement.clip.name:26}{baseline_ms:8.0f}{scan_ms:6.0f}"
            f"{decoding_ms:8.0f}{baseline_ratios[-1]:7.2f}{len(tracks):8}"
            f"{sum(coverage > 0.5 for coverage in clip_coverages):4}/{len(clip_coverages)}"
        )

    baseline_ratio, decoding_ratio = map(geometric_mean, (baseline_ratios, decoding_ratios))
    print(f"CPU time: {baseline_ratio:.3f} of OpenCV's, {decoding_ratio:.1f} times decoding's")
    print(f"Coverage of appearances: mean {np.mean(coverages):.1%}, minimum {min(coverages):.0%}")
    recalled_count = sum(coverage > 0.5 for coverage in coverages)
    summary = f"{recalled_count}/{len(coverages)} appearances are more than half covered"
    targets.check(recalled_count >= MIN_RECALL * len(coverages), summary)
    return baseline_ratio


def main(data_directory: Path, edit_minutes: float, repeats: int) -> None:
    model_directory = Path(os.environ["FACECONE_MODEL_DIR"])
    methods: dict[str, Callable[[Path], object]] = {
        "OpenCV": OpenCvBaseline().scan_video,
        "decode": decode_clip,
    }
    for precision in get_args(Precision):
        methods[precision] = partial(scan_clip, load_model("sface", model_directory, precision))
    clips = [*sorted((data_directory / name).iterdir()) for name in ("ytc", "clips")]
    measurements_by_input = {
        "clips": [measure_clip(clip, methods, repeats) for clip in clips if clip.suffix != ".png"]
    }
    if edit_minutes:
        edit = prepare_video(data_directory, edit_minutes, EDIT_SEED, EDIT_SCALE)
        measurements_by_input["1080p edit"] = [measure_clip(edit, methods, repeat_count=1)]
    with Targets() as targets:
        for title, measurements in measurements_by_input.items():
            decoding_ratio = geometric_mean(
                measurement.cpu_seconds["decode"] / measurement.cpu_seconds["OpenCV"]
                for measurement in measurements
            )
            print(f"\n{title}: decoding alone takes {decoding_ratio:.3f} of OpenCV's CPU time")
            for precision, max_ratio in MAX_CPU_RATIOS.items():
                print(f"\nPrecision: {precision}")
                ratio = check_tracks(targets, precision, measurements)
                summary = f"{1 / ratio:.1f} times OpenCV's speed; at least {1 / max_ratio:.0f}"
                targets.check(ratio <= max_ratio, summary)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--edit-minutes", type=float, default=10, help="0 omits the 1080p edit")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each clip")
    main(**vars(parser.parse_args()))
