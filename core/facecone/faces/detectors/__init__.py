"""Face detectors, and multi-scale detection over an image pyramid."""

from collections.abc import Callable
from typing import Concatenate

from facecone.arrays import Image
from facecone.errors import InvalidInputError
from facecone.faces.face import Detection
from facecone.inference.session import InferenceSession

type Detector = Callable[Concatenate[Image, ...], list[Detection]]
"""Detects the faces in an image at its own scale, best first.

A model's detector takes a second argument, `min_confidence`, which defaults to `MIN_CONFIDENCE`.
"""

MIN_CONFIDENCE = 0.6
ROI_SIZES = (160, 128), (320, 256), (224, 160), (480, 384)
"""The (width, height) of the tracker's detection ROIs, for which a detector is specialized."""


def check_output_count(session: InferenceSession, expected_count: int, architecture: str) -> None:
    """Raise `bad_card` unless the network has as many outputs as `architecture`."""
    if (count := session.output_count) != expected_count:
        detail = f"detector.file has {count} outputs; {architecture} has {expected_count}"
        raise InvalidInputError("bad_card", detail)
