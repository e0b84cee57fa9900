"""Replaces the tracking embedder's vectors with the model's own, for a track's best faces only."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from facecone.faces import Face, Model
from facecone.tracking.config import TrackerConfig
from facecone.tracking.tracks import Track


class TrackEmbedder:
    """Converts tracks of `model.get_tracking_model()` to `model`, and embeds each face once."""

    def __init__(self, model: Model, config: TrackerConfig) -> None:
        self._model, self._max_faces = model, config.max_reembedded_faces
        self._embedded_faces: WeakKeyDictionary[Face, Face] = WeakKeyDictionary()

    def embed_tracks(self, tracks: list[Track]) -> list[Track]:
        if self._model.tracking_embedder is None:
            return tracks
        return [replace(track, faces=self._embed_best_faces(track.faces)) for track in tracks]

    def _embed_best_faces(self, faces: list[Face]) -> list[Face]:
        best_faces = sorted(faces, key=lambda face: -face.quality)[: self._max_faces]
        for face in best_faces:
            if face not in self._embedded_faces:
                self._embedded_faces[face] = self._model.embed_crop(face)
        return [self._embedded_faces[face] for face in faces if face in best_faces]
