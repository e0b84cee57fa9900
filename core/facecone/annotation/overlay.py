"""Draws track boxes and labels on consecutive frames."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facecone.annotation.text_renderer import TextRenderer
from facecone.arrays import Image
from facecone.media import Frame
from facecone.media.video_writer import letterbox_image

NAMED_COLOR, UNNAMED_COLOR = (70, 130, 0), (0, 90, 190)
"""The BGR colors of identified and unidentified tracks, both dark enough for white text."""


@dataclass(frozen=True)
class TrackAnnotation:
    """The label and the boxes of one track."""

    label: str
    boxes: NDArray[np.float64]
    """Shape (n, 5): time in seconds, x0, y0, x1, y1, sorted by time."""
    is_named: bool = True

    def interpolate_box(self, time: float) -> NDArray[np.float64]:
        """Return (x0, y0, x1, y1) at `time`, by linear interpolation."""
        times, *coordinates = self.boxes.T
        return np.array([np.interp(time, times, values) for values in coordinates])

    def shift_boxes(self, offset_x: float) -> TrackAnnotation:
        return replace(self, boxes=self.boxes + np.array([0, offset_x, 0, offset_x, 0]))


class Overlay:
    """Annotates frames, which must come in time order, at a fixed (width, height) `size`."""

    def __init__(
        self, annotations: Iterable[TrackAnnotation], size: tuple[int, int], renderer: TextRenderer
    ) -> None:
        self._pending = deque(sorted(annotations, key=lambda track: track.boxes[0, 0]))
        self._active: list[TrackAnnotation] = []
        self._size = size
        self._font_size = max(12, min(size) // 28)
        self._render_mask = lru_cache(256)(renderer.render_mask)
        # A missing font must fail here, not after an hour of encoding.
        for label in {track.label for track in self._pending}:
            renderer.split_runs(label)

    def annotate_frame(self, frame: Frame) -> Image:
        """Return a letterboxed copy of the frame, with the tracks that are active at its time."""
        while self._pending and self._pending[0].boxes[0, 0] <= frame.time:
            self._active.append(self._pending.popleft())
        self._active = [track for track in self._active if frame.time <= track.boxes[-1, 0]]
        image, scale, offset = letterbox_image(frame.image, self._size)
        # Identified tracks are drawn last, so that no other track covers their labels.
        for track in sorted(self._active, key=lambda track: track.is_named):
            box = track.interpolate_box(frame.time) * scale + np.tile(offset, 2)
            x0, y0, x1, y1 = (round(coordinate) for coordinate in box)
            color = NAMED_COLOR if track.is_named else UNNAMED_COLOR
            cv2.rectangle(image, (x0, y0), (x1, y1), color, max(2, self._font_size // 8))
            mask = self._render_mask(track.label, self._font_size)
            _draw_label(image, mask, x0, y0 - len(mask) if y0 >= len(mask) else y1, color)
        return image


def _draw_label(image: Image, mask: Image, left: int, top: int, color: tuple[int, ...]) -> None:
    """Draw the text `mask` in white on `color`, shifted or downscaled to fit inside `image`."""
    if (scale := min(np.divide(image.shape[:2], mask.shape))) < 1:
        size = [max(1, int(side * scale)) for side in mask.shape[::-1]]
        mask = cast(Image, cv2.resize(mask, size, interpolation=cv2.INTER_AREA))
    height, width = mask.shape
    left = max(0, min(left, image.shape[1] - width))
    top = max(0, min(top, image.shape[0] - height))
    alpha = mask[..., None] / 255
    image[top : top + height, left : left + width] = 255 * alpha + (1 - alpha) * color
