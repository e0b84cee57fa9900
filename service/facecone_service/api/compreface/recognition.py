"""Translates the matches in a photo to CompreFace's boxes and similarity scale."""

import math
from typing import Any

from facecone.errors import InvalidInputError
from facecone.search import Decision
from facecone_service import limits
from facecone_service.api.compreface.parameters import RecognitionOptions
from facecone_service.api.match_metrics import count_match
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.schemas.matches import Match
from facecone_service.services.identification import IdentificationService
from facecone_service.source_file import SourceFile

_BOX_KEYS = "x_min", "y_min", "x_max", "y_max"
MIN_KNOWN_SIMILARITY = 0.9
"""Double Take accepts a name from 0.6, and CompreFace's users often require more."""
MAX_UNNAMED_SIMILARITY = 0.39
"""Double Take shows a name, as a miss, from 0.4."""


def recognize_photo(
    service: IdentificationService,
    gallery: GalleryRecord,
    photo: SourceFile,
    options: RecognitionOptions,
    person_id: int | None = None,
) -> list[tuple[dict[str, Any], Match | None]]:
    """Return each face's fields and match, largest first. `options.limit` changes no match.

    Without `options.detect_faces` there is always one result. A face must still be located to be
    aligned, so the match is None if none is.
    """
    max_faces, min_confidence = 1, 0.0
    if options.detect_faces:
        max_faces = limits.MAX_COMPREFACE_FACES
        min_confidence = convert_to_confidence(options.det_prob_threshold)
    tracks, size = service.extractor.track_photo(gallery, photo, max_faces, min_confidence)
    photo_box = format_box([0, 0, *size], confidence=1)
    if not tracks:
        if options.detect_faces:
            raise InvalidInputError("no_face", "No face is found in the given image")
        return [({"box": photo_box}, None)]
    results: list[tuple[dict[str, Any], Match | None]] = []
    for track, match in zip(
        tracks, map(count_match, service.identify_tracks(gallery, tracks, person_id)), strict=True
    ):
        [face] = track.faces
        box = format_box(face.box.tolist(), face.confidence) if options.detect_faces else photo_box
        fields: dict[str, Any] = {"box": box}
        if options.has_plugin("calculator"):
            fields["embedding"] = face.embedding.tolist()
        results.append((fields, match))
    return results[: options.limit or None]


def convert_to_probability(confidence: float) -> float:
    """Map a detector's confidence to CompreFace's scale, on which a clear face is above 0.99.

    YuNet gives a clear face about 0.92, and its minimum of 0.6 maps to 0.84.
    """
    return 1 - (1 - confidence) ** 2


def convert_to_confidence(probability: float) -> float:
    """Invert `convert_to_probability`."""
    return 1 - math.sqrt(1 - probability)


def compute_similarity(result: Match | Decision) -> float:
    """Return CompreFace's `similarity`. The status picks a range, and the score a point in it."""
    score, threshold = result.score or 0, result.threshold
    if result.person is None:
        return round(MAX_UNNAMED_SIMILARITY * (score / threshold if score < threshold else 1), 5)
    fraction = (score - threshold) / (1 - threshold) if score > threshold else 0
    return round(MIN_KNOWN_SIMILARITY + (1 - MIN_KNOWN_SIMILARITY) * fraction, 5)


def convert_match(match: Match | None) -> dict[str, Any]:
    """Return `subject` and `similarity`."""
    return {
        "subject": match.person.name if match and match.person else None,
        "similarity": compute_similarity(match) if match else 0,
    }


def list_matched_subjects(match: Match | None) -> list[dict[str, Any]]:
    """Only a known face has a subject, because a client would show any candidate as a name."""
    return [convert_match(match)] if match and match.person else []


def format_box(edges: list[float], confidence: float) -> dict[str, float]:
    probability = round(convert_to_probability(confidence), 5)
    return {"probability": probability, **dict(zip(_BOX_KEYS, map(round, edges), strict=True))}
