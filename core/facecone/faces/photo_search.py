"""Detects and embeds the faces in a photo, for identification, scans and enrollment alike.

A large photo is searched in stages of increasing cost. Each face is defined by the first stage that
shows it at a sufficient size, so its embedding does not depend on how many stages a caller runs.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Image
from facecone.faces.angle_search import correct_angles, detect_at_any_angle
from facecone.faces.detectors import pyramid
from facecone.faces.face import Detection, Face
from facecone.faces.geometry import apply_nms
from facecone.faces.model import DeferredFace, Model
from facecone.faces.rotation import extract_rotated_rois, get_angle, rotate_detector
from facecone.media import PREVIEW_SIDE, Media

SUFFICIENT_FACE_SIZE = 112
"""The face size in pixels above which neither the embedding nor the stored crop improves."""
MIRROR_QUALITY_THRESHOLD = 0.6
"""A probe face of lower quality is averaged with its mirror image, at twice the cost."""
MIN_TILE_CONFIDENCE = 0.8
"""The confidence of a face that only the tiles show. False positives grow with the area."""
_UPRIGHT_FACE_SIZE, _UPRIGHT_VIEW_SCALE = 2 * SUFFICIENT_FACE_SIZE, 2.5
"""The maximum face size in pixels in an upright view, and the view's size in face sizes."""


@dataclass(frozen=True, eq=False)
class PhotoDetection:
    """A face, with the decoded image in which it was detected."""

    image: Image
    detection: Detection
    """In the pixels of `image`."""
    scale: float
    """The size of `image` as a fraction of the photo's size."""
    is_final: bool
    """Whether every later stage returns this detection unchanged."""

    def to_source(self, scale: float = 1) -> Detection:
        """Return the detection in the pixels of the photo at `scale` times its full size."""
        box, landmarks, ratio = self.detection.box, self.detection.landmarks, self.scale / scale
        return replace(self.detection, box=box / ratio, landmarks=landmarks / ratio)


@dataclass(frozen=True)
class SearchStage:
    """The faces that are known after one stage of the search."""

    detections: list[PhotoDetection]
    covers_small_faces: bool


def search_photo(model: Model, photo: Media, use_thumbnail: bool = True) -> Iterator[SearchStage]:
    """Search `photo` lazily, and yield the cumulative result of each stage.

    The stages are: large faces in a thumbnail of the preview, the preview, the full-size image, and
    its tiles. The first two need a reduced preview, and the last a photo above `FINE_LEVEL`.

    Args:
        use_thumbnail: False omits the first stage, which changes the landmarks of large faces.
    """
    detections: list[PhotoDetection] = []
    preview = photo.decode_image(PREVIEW_SIDE)
    scale = preview.shape[1] / photo.size[0]
    if scale < 1:
        if use_thumbnail:
            faces = detect_at_any_angle(model, preview, pyramid.detect_large_faces, skip_empty=True)
            detections = _merge_stage([], faces, preview, scale, SUFFICIENT_FACE_SIZE)
            yield SearchStage(detections, covers_small_faces=False)
        faces = detect_at_any_angle(model, preview, pyramid.detect_all_faces)
        detections = _merge_stage(detections, faces, preview, scale, SUFFICIENT_FACE_SIZE)
        yield SearchStage(detections, covers_small_faces=True)
    image = photo.decode_image()
    image_size, scale = max(image.shape[:2]), image.shape[1] / photo.size[0]
    reduction = image_size / pyramid.MAX_LEVEL
    min_final_size = pyramid.SMALL_FACE_SIZE * reduction if reduction > 1 else 0
    faces = detect_at_any_angle(model, image, pyramid.detect_all_faces)
    detections = _merge_stage(detections, faces, image, scale, min_final_size)
    yield SearchStage(detections, covers_small_faces=True)
    # `detect_all_faces` continues to `MAX_LEVEL` if it detects nothing.
    if image_size > (pyramid.FINE_LEVEL if detections else pyramid.MAX_LEVEL):
        faces = _search_tiles(model, image, scale, detections)
        yield SearchStage(_merge_stage(detections, faces, image, scale, 0), covers_small_faces=True)


def detect_photo_faces(model: Model, photo: Media, exhaustive: bool = True) -> list[PhotoDetection]:
    """Return the faces in `photo`, largest first.

    Args:
        exhaustive: False stops at the first stage in which every face is well resolved, and so
            may miss a tiny face behind large ones.
    """
    for stage in search_photo(model, photo):
        is_resolved = stage.detections and all(face.is_final for face in stage.detections)
        if not exhaustive and stage.covers_small_faces and is_resolved:
            break
    return sorted(stage.detections, key=lambda detection: -detection.to_source().size)


def embed_photo_face(model: Model, candidate: PhotoDetection, is_enrollment: bool = False) -> Face:
    """Embed a face from `search_photo`. The crop is upright; the box is in the photo's pixels."""
    return defer_photo_face(model, candidate, is_enrollment)()


def defer_photo_face(model: Model, candidate: PhotoDetection, is_enrollment: bool) -> DeferredFace:
    """Do all of `embed_photo_face` but the inference, which a call of the result does."""
    image, detection = candidate.image, candidate.detection
    box = detection.box.clip(0, image.shape[1::-1] * 2).astype(np.float32) / candidate.scale
    if angle := get_angle(detection):
        scale = min(1, _UPRIGHT_FACE_SIZE / detection.size)
        side = math.ceil(_UPRIGHT_VIEW_SCALE * detection.size * scale)
        [roi] = extract_rotated_rois(image, detection.center, scale, (side, side), [angle])
        image, detection = roi.image, roi.from_source(detection)
    mirror = (
        not is_enrollment and model.estimate_quality(image, detection) < MIRROR_QUALITY_THRESHOLD
    )
    embed_face = model.defer_face(image, detection, mirror=mirror, is_enrollment=is_enrollment)
    return lambda: replace(embed_face(), box=box)


def _search_tiles(
    model: Model, image: Image, scale: float, previous: list[PhotoDetection]
) -> list[Detection]:
    """Detect the faces that are new or not final, at the angle of the most confident known face."""
    final_faces = [candidate.to_source(scale) for candidate in previous if candidate.is_final]
    coarse_faces = [candidate.to_source(scale) for candidate in previous if not candidate.is_final]
    best_face = max(final_faces + coarse_faces, key=lambda face: face.confidence, default=None)
    photo_angle = get_angle(best_face) if best_face else 0
    faces = pyramid.detect_small_faces(rotate_detector(model.detector, photo_angle), image)
    is_confident = np.array([face.confidence >= MIN_TILE_CONFIDENCE for face in faces], bool)
    is_kept = (is_confident | _is_inside(faces, coarse_faces)) & ~_is_inside(faces, final_faces)
    return correct_angles(model, image, list(compress(faces, is_kept)), photo_angle)


def _is_inside(faces: list[Detection], others: list[Detection]) -> NDArray[np.bool]:
    """Return, for each of `faces`, whether its center is in the box of any of `others`."""
    centers = np.reshape([face.center for face in faces], (-1, 1, 2))
    boxes = np.reshape([other.box for other in others], (-1, 4))
    return np.asarray(((boxes[:, :2] <= centers) & (centers <= boxes[:, 2:])).all(2).any(1))


def _merge_stage(
    previous: list[PhotoDetection],
    detections: list[Detection],
    image: Image,
    scale: float,
    min_final_size: float,
) -> list[PhotoDetection]:
    """Return the final ones of `previous`, and the `detections` that overlap none of those."""
    candidates = [candidate for candidate in previous if candidate.is_final]
    candidates += [
        PhotoDetection(image, detection, scale, is_final=detection.size >= min_final_size)
        for detection in detections
    ]
    by_source = {candidate.to_source(): candidate for candidate in candidates}
    priorities = range(len(candidates), 0, -1)
    return [by_source[detection] for detection in apply_nms(list(by_source), priorities)]
