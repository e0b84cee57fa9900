"""The CPU time of a highlight reel, against the ffmpeg command line with the same encoder options.

python -m benchmarks.reel DATA_DIRECTORY [--repeats 3]
"""

import os
import subprocess
from argparse import ArgumentParser
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

from facecone.media.audio import SAMPLE_RATE, list_audio_streams
from facecone.media.concatenation import VideoSegment, concatenate_segments

WIDTH, HEIGHT, FRAME_RATE = 1280, 720, 25
SEGMENT_SECONDS = 2
START_TIMES = {
    "mostly_empty_room.mp4": (60, 130),
    "stage_with_cuts.mp4": (1, 6),
    "street_1080p.mp4": (2,),
    "three_people.avi": (20,),
}


def run_facecone(segments: list[VideoSegment], target: Path) -> None:
    concatenate_segments(segments, target, (WIDTH, HEIGHT), Fraction(FRAME_RATE))


def run_ffmpeg(segments: list[VideoSegment], target: Path) -> None:
    """Seek in each input, and join the segments with the concat filter."""
    command, filters = ["ffmpeg", "-v", "error", "-y"], []
    for index, segment in enumerate(segments):
        command += ["-ss", str(segment.start), "-t", str(SEGMENT_SECONDS), "-i", str(segment.path)]
        audio = f"[{index}:a]" if list_audio_streams(segment.path) else "anullsrc,"
        filters += [
            f"[{index}:v]fps={FRAME_RATE},scale={WIDTH}:{HEIGHT}:force_original_aspect_ratio=1"
            f":flags=bilinear,pad={WIDTH}:{HEIGHT}:-1:-1,setsar=1,format=yuv420p[v{index}]",
            f"{audio}aformat=fltp:{SAMPLE_RATE}:stereo,atrim=0:{SEGMENT_SECONDS}[a{index}]",
        ]
    labels = "".join(f"[v{index}][a{index}]" for index in range(len(segments)))
    filters.append(f"{labels}concat={len(segments)}:1:1")
    command += ["-filter_complex", ";".join(filters), "-c:v", "libx264", "-preset", "veryfast"]
    subprocess.run([*command, "-crf", "20", "-bf", "0", "-c:a", "aac", target], check=True)


def measure_cpu_seconds(
    render: Callable[[list[VideoSegment], Path], None], segments: list[VideoSegment]
) -> float:
    """Return the user and system time of this process and its children."""
    with TemporaryDirectory() as directory:
        start_time = sum(os.times()[:4])
        render(segments, Path(directory, "reel.mp4"))
        return sum(os.times()[:4]) - start_time


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    segments = [
        VideoSegment(arguments.data_directory / "clips" / name, start, start + SEGMENT_SECONDS)
        for name, start_times in START_TIMES.items()
        for start in start_times
    ]
    print(f"{len(segments)} segments of {SEGMENT_SECONDS} s, at {WIDTH}x{HEIGHT}")
    for name, render in ("facecone", run_facecone), ("ffmpeg", run_ffmpeg):
        seconds = min(measure_cpu_seconds(render, segments) for _ in range(arguments.repeats))
        print(f"{name}: {seconds:.2f} CPU seconds")


if __name__ == "__main__":
    main()
