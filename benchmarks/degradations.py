"""Protocols of LFW photos that are degraded until they carry little or no identity."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from benchmarks.protocols import ImageProtocol, PersonImages, list_people
from facecone.arrays import Image

PERSON_COUNT = 200
"""Per degradation. Half of them are enrolled, and the others are impostors."""

type Degradation = Callable[[Image, np.random.Generator], Image]
"""Transforms a 250 x 250 LFW photo."""


def _blur_photo(photo: Image, rng: np.random.Generator) -> Image:
    return cast(Image, cv2.GaussianBlur(photo, (0, 0), rng.uniform(5, 9)))


def _invert_photo(photo: Image, rng: np.random.Generator) -> Image:
    return np.ascontiguousarray(photo[::-1, ::-1])


def _rotate_photo(photo: Image, rng: np.random.Generator) -> Image:
    degrees = rng.choice([-1, 1]) * rng.uniform(60, 160)
    return cast(
        Image, cv2.warpAffine(photo, cv2.getRotationMatrix2D((125, 125), degrees, 1), (250, 250))
    )


def _add_noise(photo: Image, rng: np.random.Generator) -> Image:
    noise = cv2.resize(rng.normal(0, rng.uniform(40, 70), (100, 100, 3)), photo.shape[:2])
    return cast(Image, (photo + noise).clip(0, 255).astype(np.uint8))


def _occlude_face(photo: Image, rng: np.random.Generator) -> Image:
    """Cover the eyes and the nose with a rectangle of one color."""
    occluded = photo.copy()
    occluded[90 : rng.integers(135, 160), 85:165] = rng.integers(0, 256) * rng.uniform(0.7, 1, 3)
    return occluded


def _pixelate_photo(photo: Image, rng: np.random.Generator) -> Image:
    side = int(rng.integers(16, 28))
    blocks = cv2.resize(photo, (side, side), interpolation=cv2.INTER_AREA)
    return cast(Image, cv2.resize(blocks, photo.shape[:2], interpolation=cv2.INTER_NEAREST))


def _draw_non_face(photo: Image, rng: np.random.Generator) -> Image:
    """Draw a smiley over the face."""
    drawing, color = photo.copy(), rng.uniform((40, 120, 170), (190, 210, 255)).tolist()
    cv2.ellipse(
        drawing, (125, 125), rng.integers((52, 66), (66, 80)).tolist(), 0, 0, 360, color, -1
    )
    eye_offset, eye_y, radius = rng.integers((18, 102, 4), (28, 116, 10)).tolist()
    for x in 125 - eye_offset, 125 + eye_offset:
        cv2.circle(drawing, (x, eye_y), radius, (30, 30, 30), -1)
    mouth_axes = rng.integers((14, 2), (28, 16)).tolist()
    cv2.ellipse(drawing, (125, 155), mouth_axes, 0, 0, 180, (30, 30, 60), 4)
    return cast(Image, cv2.GaussianBlur(drawing, (0, 0), rng.uniform(0.5, 2.5)))


DEGRADATIONS: Mapping[str, Degradation] = {
    "blurred": _blur_photo,
    "upside-down": _invert_photo,
    "rotated": _rotate_photo,
    "noisy": _add_noise,
    "occluded": _occlude_face,
    "pixelated": _pixelate_photo,
    "non-face": _draw_non_face,
}


@dataclass(frozen=True, kw_only=True)
class DegradedImages(PersonImages):
    degrade: Degradation

    def read_images(self) -> Iterator[Image]:
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        return (self.degrade(photo, rng) for photo in super().read_images())


def build_degraded_protocol(data_directory: Path, kind: str) -> ImageProtocol:
    """Degrade one photo per person, so that every track is an impostor's. Kinds share no people."""
    start = list(DEGRADATIONS).index(kind)
    people = list_people(data_directory / "lfw")[start :: len(DEGRADATIONS)][:PERSON_COUNT]
    images: list[PersonImages] = [
        DegradedImages(name, photos[:1], degrade=DEGRADATIONS[kind]) for name, photos in people
    ]
    return ImageProtocol(f"degraded-{kind}", images[::2], images[1::2])
