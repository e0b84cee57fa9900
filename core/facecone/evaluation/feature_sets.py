"""Reads a dataset as the papers do: hand-crafted features of every frame's unaligned face."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from facecone.arrays import Image, Matrix, Vector
from facecone.errors import InvalidInputError
from facecone.evaluation.footage import LAYOUT, list_decodable_files, list_sources
from facecone.evaluation.paper_protocols import PaperProtocol
from facecone.faces import features
from facecone.faces.face import Detection
from facecone.faces.geometry import extract_roi, make_square_box
from facecone.media import open_media

type FaceDetector = Callable[[Image], Sequence[Detection]]

FEATURE_EXTRACTORS: Mapping[str, Callable[[Image], Vector]] = {
    "pixels": lambda crop: features.equalised_pixels(crop, len(crop)),
    "lbp": features.lbp,
    "gabor": features.gabor,
}


@dataclass(frozen=True)
class FeatureDataset:
    """Sets of shape (n_faces, n_features). A set with no face is empty, and keeps its index."""

    people: dict[str, list[Matrix]] = field(default_factory=dict)
    """Each person's sets, ordered by file name."""
    skipped: list[str] = field(default_factory=list)
    """One message for each corrupt file, and for each set with no face."""


def read_feature_sets(
    directory: Path,
    protocol: PaperProtocol,
    detect_faces: FaceDetector | None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> FeatureDataset:
    """Describe the largest face of each frame, or the whole frame if `detect_faces` is None.

    Raises:
        InvalidInputError: `bad_option` for unknown features; `no_files`, if no set has a face.
    """
    if protocol.features not in FEATURE_EXTRACTORS:
        choices = ", ".join(FEATURE_EXTRACTORS)
        detail = f"--features must be one of {choices}, not {protocol.features!r}"
        raise InvalidInputError("bad_option", detail)
    sources, dataset = list(list_sources(directory)), FeatureDataset()
    for done_count, (name, path) in enumerate(sources, 1):
        if files := list_decodable_files(path, dataset.skipped):
            crops = islice(_read_crops(files, detect_faces, dataset.skipped), protocol.frame_count)
            rows = np.array([_extract_features(crop, protocol) for crop in crops], np.float32)
            dataset.people.setdefault(name, []).append(rows)
            if not len(rows):
                dataset.skipped.append(f"{path} has no face. For face crops, pass --cropped")
        on_progress(done_count, len(sources))
    if not any(len(rows) for sets in dataset.people.values() for rows in sets):
        cause = f": {dataset.skipped[0]}" if dataset.skipped else ""
        raise InvalidInputError("no_files", f"{directory} has no usable media as {LAYOUT}{cause}")
    return dataset


def _read_crops(
    files: Sequence[Path], detect_faces: FaceDetector | None, skipped: list[str]
) -> Iterator[Image]:
    for file in files:
        try:
            with open_media(file, str(file)) as media:
                for frame in media.read_frames():
                    if detect_faces is None:
                        yield frame.image
                    elif detections := detect_faces(frame.image):
                        face = max(detections, key=lambda detection: detection.size)
                        box = make_square_box(face.center, face.size)
                        yield extract_roi(frame.image, 1, box).image
                skipped += media.warnings
        except InvalidInputError as error:
            skipped.append(error.detail)


def _extract_features(crop: Image, protocol: PaperProtocol) -> Vector:
    size = protocol.crop_size, protocol.crop_size
    crop = features.retinex(crop) if protocol.has_retinex else crop
    resized_crop = np.asarray(cv2.resize(crop, size, interpolation=cv2.INTER_AREA), np.uint8)
    return FEATURE_EXTRACTORS[protocol.features](resized_crop)
