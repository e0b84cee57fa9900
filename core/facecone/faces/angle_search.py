"""Detects faces at any in-plane angle, in photos that have no orientation metadata.

Beyond about 20 degrees, a detector misses a face or returns the landmarks of an upright one, with
a lower confidence. Such a face is detected again in rotated views. A view replaces the original
detection only if both the detector's confidence and the embedding's norm are higher.
"""

from collections.abc import Callable
from itertools import batched

import numpy as np

from facecone.arrays import Image
from facecone.faces.alignment import align_face
from facecone.faces.detectors import ROI_SIZES, Detector
from facecone.faces.detectors.pyramid import COARSE_LEVEL, FINE_LEVEL
from facecone.faces.face import Detection
from facecone.faces.geometry import ScaledRoi, apply_nms, extract_roi
from facecone.faces.model import Model
from facecone.faces.rotation import (
    compute_angle_distance,
    extract_rotated_rois,
    get_angle,
    measure_roll,
    rotate_detector,
)

type Search = Callable[[Detector, Image], list[Detection]]
"""Applies a detector to an image, at one or more scales."""

MAX_UPRIGHT_ROLL, UPRIGHT_CONFIDENCE = 12, 0.92
"""A face within this roll in degrees, and of at least this confidence, is not tested further."""
MIN_UPRIGHT_ASPECT_RATIO, TALL_BOX_CONFIDENCE = 1.22, 0.9
"""A lower confidence suffices at this ratio of height to width: a tilted face's box is wider."""
MIN_CORRECTION = 20
"""The angle in degrees below which a detection is not corrected."""
MIN_ROTATED_CONFIDENCE = 0.88
"""The best of many views needs a higher confidence than one view, or false positives increase."""
MIN_CONFIDENCE_GAIN, MIN_NORM_RATIO = 0.01, 1.15
"""The margins by which a rotated view must exceed the original one."""
MIN_CORRECTED_SIZE = 48
"""The size in pixels below which a face in an upright photo is assumed to be upright."""
MAX_PROPOSALS = 3
"""The number of faces per detector pass that are tested to find the photo's angle."""
LEVELS_BY_ANGLE = frozendict({90: FINE_LEVEL, 180: COARSE_LEVEL, 270: COARSE_LEVEL})
"""The passes over a photo with no upright face. A detector also responds to most upside-down
faces, so the pass at 90 degrees and the upright one propose most small faces at any angle."""

_VIEW_SIZE = ROI_SIZES[1]
_MOSAIC_COLUMNS, _MOSAIC_ROWS = 4, 3
_CELL_SIZE = _VIEW_SIZE[0] // _MOSAIC_COLUMNS, _VIEW_SIZE[1] // _MOSAIC_ROWS
_CELL_FACE_SIZE, _VIEW_FACE_SIZE = 44, 110
_REFINEMENT_COUNT = 3


def detect_at_any_angle(
    model: Model, image: Image, search: Search, skip_empty: bool = False
) -> list[Detection]:
    """Run `search`, and again at the photo's angle if its faces show that it is rotated.

    Args:
        skip_empty: Try no other angle if `search` detects nothing.
    """
    detections = search(model.detector, image)
    if skip_empty and not detections:
        return []
    if any(map(_is_upright, detections)):
        return correct_angles(model, image, detections)
    rotated_face = _find_rotated_face(model, image, detections, search)
    if rotated_face is None:
        return detections
    photo_angle = get_angle(rotated_face)
    detections = search(rotate_detector(model.detector, photo_angle), image)
    others = [face for face in detections if not rotated_face.contains(face.center)]
    return [rotated_face, *correct_angles(model, image, others, photo_angle)]


def correct_angles(
    model: Model, image: Image, detections: list[Detection], photo_angle: float = 0
) -> list[Detection]:
    """Replace each detection whose face is not upright in the view in which it was detected."""
    min_size = 0 if photo_angle else MIN_CORRECTED_SIZE
    corrected = [
        detection
        if detection.size < min_size or _is_upright(detection)
        else _correct_angle(model, image, detection) or detection
        for detection in detections
    ]
    return apply_nms(corrected, [detection.confidence for detection in corrected])


def _is_upright(detection: Detection) -> bool:
    roll = compute_angle_distance(measure_roll(detection), get_angle(detection))
    width, height = (detection.box[2:] - detection.box[:2]).tolist()
    if get_angle(detection) % 180:
        width, height = height, width
    is_tall = height >= MIN_UPRIGHT_ASPECT_RATIO * width
    min_confidence = TALL_BOX_CONFIDENCE if is_tall else UPRIGHT_CONFIDENCE
    return detection.confidence >= min_confidence and roll <= MAX_UPRIGHT_ROLL


def _find_rotated_face(
    model: Model, image: Image, detections: list[Detection], search: Search
) -> Detection | None:
    """Return a face that shows that the photo is rotated, or None if there is no such face."""
    tested_faces = _select_proposals(detections)
    for detection in tested_faces:
        if face := _correct_angle(model, image, detection):
            return None if face is detection else face
    for angle, level in LEVELS_BY_ANGLE.items():
        roi = extract_roi(image, min(1, level / max(image.shape[:2])))
        proposals = _select_proposals(search(rotate_detector(model.detector, angle), roi.image))
        for proposal in map(roi.to_source, proposals):
            if any(_is_same_face(proposal, tested_face) for tested_face in tested_faces):
                continue
            views = _detect_at_all_angles(model.detector, image, proposal)
            face = _refine_angle(model.detector, image, views[0]) if views else None
            if face and compute_angle_distance(get_angle(face), 0) >= MIN_CORRECTION:
                return face
    return None


def _select_proposals(detections: list[Detection]) -> list[Detection]:
    return sorted(detections, key=lambda detection: -detection.size)[:MAX_PROPOSALS]


def _correct_angle(model: Model, image: Image, detection: Detection) -> Detection | None:
    """Return a better detection, `detection` if its angle is confirmed, or None if neither."""
    views = _detect_at_all_angles(model.detector, image, detection)
    if not views:
        return None
    best_view, angle = views[0], get_angle(detection)
    baseline = max((view.confidence for view in views if get_angle(view) == angle), default=0)
    if (
        best_view.confidence >= baseline + MIN_CONFIDENCE_GAIN
        and (face := _refine_angle(model.detector, image, best_view))
        and compute_angle_distance(get_angle(face), angle) >= MIN_CORRECTION
        and face.confidence > detection.confidence
        and _compute_norm(model, image, face)
        >= MIN_NORM_RATIO * _compute_norm(model, image, detection)
    ):
        return face
    return detection if compute_angle_distance(get_angle(best_view), angle) < 45 else None


def _detect_at_all_angles(detector: Detector, image: Image, face: Detection) -> list[Detection]:
    """Detect `face` at every 30 degrees, in one mosaic of small views. The best comes first."""
    view_count = _MOSAIC_COLUMNS * _MOSAIC_ROWS
    angles = [get_angle(face) + 360 * index / view_count for index in range(view_count)]
    scale = _CELL_FACE_SIZE / max(face.size, 1)
    cells = extract_rotated_rois(image, face.center, scale, _CELL_SIZE, angles)
    rows = np.vstack([np.hstack([c.image for c in row]) for row in batched(cells, _MOSAIC_COLUMNS)])
    mosaic = np.pad(rows, [(0, _VIEW_SIZE[1] - len(rows)), (0, 0), (0, 0)])
    views: list[Detection] = []
    for detection in detector(mosaic):
        position = np.clip(
            detection.center // _CELL_SIZE, 0, [_MOSAIC_COLUMNS - 1, _MOSAIC_ROWS - 1]
        )
        cell = cells[int(position[1] * _MOSAIC_COLUMNS + position[0])]
        mosaic_roi = ScaledRoi(mosaic, -position * _CELL_SIZE, np.ones(2, np.float32))
        views.append(cell.to_source(mosaic_roi.to_source(detection)))
    views = [view for view in views if _is_same_face(view, face)]
    return sorted(views, key=lambda view: -view.confidence)


def _refine_angle(detector: Detector, image: Image, face: Detection) -> Detection | None:
    """Detect `face` in larger views until its eyes are above its mouth. None if not confident."""
    for _ in range(_REFINEMENT_COUNT):
        scale = min(_VIEW_FACE_SIZE / face.size, max(1, _CELL_FACE_SIZE / face.size))
        [roi] = extract_rotated_rois(image, face.center, scale, _VIEW_SIZE, [measure_roll(face)])
        views = (roi.to_source(detection) for detection in detector(roi.image))
        if (view := next((view for view in views if _is_same_face(view, face)), None)) is None:
            return None
        face = view
        if compute_angle_distance(measure_roll(face), roi.angle) < 3:
            break
    return face if face.confidence >= MIN_ROTATED_CONFIDENCE else None


def _is_same_face(view: Detection, face: Detection) -> bool:
    return face.contains(view.center) and view.size > face.size / 2


def _compute_norm(model: Model, image: Image, detection: Detection) -> float:
    aligned_face = align_face(image, detection.landmarks, model.embedder.side)
    return float(np.linalg.norm(model.embedder(aligned_face[None])))
