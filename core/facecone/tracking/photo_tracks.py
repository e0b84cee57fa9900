"""The faces in a photo, as one-frame tracks."""

import numpy as np

from facecone.faces import Model
from facecone.faces.photo_search import detect_photo_faces, embed_photo_face
from facecone.media import Media
from facecone.tracking.tracks import Track


def track_photo(model: Model, photo: Media, max_faces: int | None = None) -> list[Track]:
    """Return an ended track for each face in `photo`, largest first, up to `max_faces`."""
    detections = detect_photo_faces(model, photo)
    faces = [embed_photo_face(model, detection) for detection in detections[:max_faces]]
    return [
        Track(track_id, 0.0, 0.0, np.array([[0, *face.box]], np.float64), [face], ended=True)
        for track_id, face in enumerate(faces, 1)
    ]
