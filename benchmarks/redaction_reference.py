"""The ground truth of the redaction benchmark: SCRFD's faces in every frame, and who they are.

The names are model-labeled, by rules that were checked on sample frames.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Image
from facecone.faces.detectors.scrfd import CONFIDENCES, SCORES, ScrfdDetector
from facecone.faces.geometry import extract_roi, make_square_box
from facecone.media import open_media

REFERENCE_SIDE, REFERENCE_SCORE = 640, 0.5
"""InsightFace's default input size and threshold."""
PERFORMER = "Performer"
PERFORMER_FRAMES = {*range(20), *range(82, 211)}
"""The shots of stage_with_cuts in which he has the largest face."""
LEFT_PERSON_MAX_X = 275
"""In three_people, it separates the two people in the background."""


@dataclass(frozen=True)
class ReferenceClip:
    path: Path
    rows: NDArray[np.float64]
    """For each face: frame index, x0, y0, x1, y1, score."""
    names: NDArray[np.str_]
    """For each face: the person's name, or an empty string for a stranger."""

    @property
    def people(self) -> list[str]:
        return sorted(set(self.names.tolist()) - {""})


def load_reference(detector: ScrfdDetector, path: Path, cache_directory: Path) -> ReferenceClip:
    cache_path = cache_directory / f"{'_'.join(path.parts[-3:])}.npy"
    if not cache_path.exists():
        np.save(cache_path, _detect_in_every_frame(detector, path))
    rows = np.load(cache_path)
    return ReferenceClip(path, rows, _label_faces(path, rows))


def find_enrollment_photos(
    clip: ReferenceClip, name: str, data_directory: Path, scratch_directory: Path
) -> list[Path]:
    """Return independent photos of a person if there are any, or else one crop from the clip."""
    if name == PERFORMER:
        return [data_directory / "clips/stage_with_cuts_performer.png"]
    if photos := sorted((data_directory / "lfw" / name).glob("*.jpg")):
        return photos
    rows = clip.rows[clip.names == name]
    row = rows[rows[:, 5].argmax()].astype(np.float32)
    with open_media(clip.path) as media:
        frames = (frame for index, frame in enumerate(media.read_frames()) if index == row[0])
        image: Image = next(frames).image
    box = make_square_box((row[1:3] + row[3:5]) / 2, 1.6 * (row[4] - row[2]))
    cv2.imwrite(path := scratch_directory / f"{name}.png", extract_roi(image, 1, box).image)
    return [path]


def _detect_in_every_frame(detector: ScrfdDetector, path: Path) -> NDArray[np.float64]:
    min_confidence, rows = float(np.interp(REFERENCE_SCORE, SCORES, CONFIDENCES)), []
    with open_media(path) as media:
        for index, frame in enumerate(media.read_frames()):
            roi = extract_roi(frame.image, REFERENCE_SIDE / max(frame.size))
            rows += [
                [index, *roi.to_source(face).box, np.interp(face.confidence, CONFIDENCES, SCORES)]
                for face in detector(roi.image, min_confidence)
            ]
    return np.reshape(rows, (-1, 6))


def _label_faces(path: Path, rows: NDArray[np.float64]) -> NDArray[np.str_]:
    """Name faces by their size and position, which is independent of any embedding."""
    names = np.full(len(rows), "", "U40")
    centers, heights = (rows[:, 1] + rows[:, 3]) / 2, rows[:, 4] - rows[:, 2]
    subject = 0
    for frame_index in np.unique(rows[:, 0]):
        faces = np.flatnonzero(rows[:, 0] == frame_index)
        largest = faces[heights[faces].argmax()]
        if path.parent.name == "ytc":  # the subject is the first face, followed through the clip
            subject = faces[np.abs(rows[faces, 1:5] - rows[subject, 1:5]).sum(axis=1).argmin()]
            names[subject] = path.stem
        elif path.stem == "stage_with_cuts" and frame_index in PERFORMER_FRAMES:
            names[largest] = PERFORMER
        elif path.stem == "three_people":
            names[faces] = np.where(centers[faces] < LEFT_PERSON_MAX_X, "Left", "Right")
            names[largest] = "Middle"
    return names
