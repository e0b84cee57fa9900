"""Composes a long video with known ground truth from the sample photos and clips."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from random import Random

import av
import cv2
import numpy as np

from benchmarks.cache import get_cache_path
from facecone.arrays import Image
from facecone.media import open_media

WIDTH, HEIGHT = 640, 360
FRAME_RATES = 8, 12, 15, 24, 30
FRAME_JITTER = 0.3
"""The fraction by which the interval between two frames may differ from the nominal one."""
MAX_FRAME_SECONDS = (1 + FRAME_JITTER) / min(FRAME_RATES)
PANEL_FPS = 25
DISSOLVE_SECONDS = 0.8
LFW_SUBJECT_CROP = np.s_[45:205, 60:190]
"""The region of an LFW photo that contains its subject and no bystander; the face is 100 pixels."""
PANEL_SCALES = 0.32, 0.4, 0.5, 0.7, 1.0, 1.3

type Point = tuple[int, int]


@dataclass(frozen=True)
class Appearance:
    """One person's photo or clip, in a panel that moves linearly between two positions."""

    person: str
    source: Path
    start: float
    end: float
    size: tuple[int, int]
    positions: tuple[Point, Point]
    """The panel's top-left corner at `start` and at `end`."""
    dissolves_in: bool = False
    """Whether it cross-fades from the previous appearance, centered on `start`."""

    def interpolate_position(self, time: float) -> Point:
        fraction = min(max((time - self.start) / (self.end - self.start), 0), 1)
        x, y = (
            round(first + fraction * (last - first))
            for first, last in zip(*self.positions, strict=True)
        )
        return x, y

    def contains_point(self, time: float, x: float, y: float) -> bool:
        left, top = self.interpolate_position(time)
        is_inside = 0 <= x - left < self.size[0] and 0 <= y - top < self.size[1]
        return is_inside and self.start <= time < self.end


@dataclass(frozen=True)
class Shot:
    start: float
    end: float
    appearances: list[Appearance]


def generate_shots(data_directory: Path, seconds: float, seed: int) -> list[Shot]:
    """Return random shots. For one `seed`, a shorter video is a prefix of a longer one."""
    rng = Random(seed)
    clips = sorted((data_directory / "ytc").iterdir())
    photos = sorted((data_directory / "lfw").glob("*/*.jpg"))
    shots: list[Shot] = []
    while (start := shots[-1].end if shots else 0.0) < seconds:
        if rng.random() < 0.2:
            clip = rng.choice(clips)
            with open_media(clip) as media:
                end = start + round(min(media.duration or 0, rng.uniform(2, 10)), 2)
            appearances = [
                Appearance(clip.stem, clip, start, end, (480, HEIGHT), ((80, 0), (80, 0)))
            ]
        else:
            end = start + round(rng.uniform(2, 12), 2)
            columns = rng.sample(range(3), rng.choice([0, 1, 1, 1, 2, 2, 3]))
            appearances = [*_plan_column(rng, photos, column, start, end) for column in columns]
        shots.append(Shot(start, end, appearances))
    return shots


def _plan_column(
    rng: Random, photos: list[Path], column: int, start: float, end: float
) -> Iterator[Appearance]:
    """Yield one appearance within the shot, or two in which one person replaces the other."""
    scale, column_width = rng.choice(PANEL_SCALES), WIDTH // 3
    size = round(130 * scale), round(160 * scale)
    origin, destination = (
        (
            column * column_width + rng.randrange(column_width - size[0]),
            rng.randrange(HEIGHT - size[1]),
        )
        for _ in range(2)
    )
    start += rng.choice([0, rng.uniform(0, (end - start - 1) / 2)])
    end -= rng.choice([0, rng.uniform(0, end - start - 1)])
    first, second = rng.sample(photos, 2)
    if end - start < 3 or rng.random() < 0.7:
        yield Appearance(first.parent.name, first, start, end, size, (origin, destination))
        return
    switch_time, dissolves_in = rng.uniform(start + 1.4, end - 1.4), rng.random() < 0.3
    yield Appearance(first.parent.name, first, start, switch_time, size, (origin, destination))
    yield Appearance(
        second.parent.name, second, switch_time, end, size, (destination, origin), dissolves_in
    )


def prepare_video(data_directory: Path, minutes: float, seed: int, scale: int = 1) -> Path:
    """Return the cached video of `generate_shots`, with frames enlarged by the factor `scale`."""
    path = get_cache_path(f"synthetic-{minutes:g}-{seed}-{scale * HEIGHT}p.mp4")
    if not path.exists():
        partial_path = path.with_suffix(".part")
        _encode_video(generate_shots(data_directory, minutes * 60, seed), partial_path, scale)
        partial_path.rename(path)
    return path


def _encode_video(shots: list[Shot], path: Path, scale: int) -> None:
    size = scale * WIDTH, scale * HEIGHT
    with av.open(str(path), "w", format="mp4") as container:
        stream = container.add_stream("libx264", 30, options={"preset": "ultrafast", "g": "100"})
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.time_base = time_base = Fraction(1, 1000)
        for shot_index, shot in enumerate(shots):
            for time, image in _render_shot(shot, np.random.default_rng(shot_index)):
                planes = cv2.cvtColor(cv2.resize(image, size), cv2.COLOR_BGR2YUV_I420)
                frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
                frame.pts, frame.time_base = round(time / time_base), time_base
                container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _render_shot(shot: Shot, rng: np.random.Generator) -> Iterator[tuple[float, Image]]:
    """Yield frames at a random, jittered frame rate, on a background of low-frequency noise."""
    noise = rng.integers(30, 226, (5, 8, 3), np.uint8)
    background = cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    panels_by_appearance = {appearance: _load_panels(appearance) for appearance in shot.appearances}
    time, frame_interval = shot.start, 1 / rng.choice(FRAME_RATES)
    while time < shot.end - 0.005:
        image = background.copy()
        for appearance, successor in zip(
            shot.appearances, [*shot.appearances[1:], None], strict=False
        ):
            lead_in = DISSOLVE_SECONDS / 2 * appearance.dissolves_in
            lead_out = DISSOLVE_SECONDS / 2 * bool(successor and successor.dissolves_in)
            if appearance.start - lead_in <= time < appearance.end + lead_out:
                panels, elapsed_seconds = panels_by_appearance[appearance], time - appearance.start
                panel = panels[max(int(elapsed_seconds * PANEL_FPS), 0) % len(panels)]
                opacity = (
                    min((elapsed_seconds + lead_in) / DISSOLVE_SECONDS, 1)
                    if appearance.dissolves_in
                    else 1
                )
                _paste_panel(image, panel, appearance.interpolate_position(time), opacity)
        yield time, image
        time += frame_interval * rng.uniform(1 - FRAME_JITTER, 1 + FRAME_JITTER)


def _load_panels(appearance: Appearance) -> list[Image]:
    """Return the source's frames at the panel's size, resampled to `PANEL_FPS`."""
    panels: list[Image] = []
    with open_media(appearance.source) as media:
        for frame in media.read_frames():
            if frame.time > appearance.end - appearance.start + 0.2:
                break
            image = frame.image[LFW_SUBJECT_CROP] if media.is_photo else frame.image
            panel = cv2.resize(image, appearance.size, interpolation=cv2.INTER_AREA)
            panels += [panel] * (round(frame.time * PANEL_FPS) + 1 - len(panels))
    return panels + panels[-1:] * PANEL_FPS


def _paste_panel(image: Image, panel: Image, position: Point, opacity: float) -> None:
    (left, top), (height, width) = position, panel.shape[:2]
    region = image[top : top + height, left : left + width]
    region[:] = panel if opacity == 1 else cv2.addWeighted(panel, opacity, region, 1 - opacity, 0)
