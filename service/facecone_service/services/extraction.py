"""Extracts faces from users' files with a model, a bounded number at a time."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from facecone.arrays import FaceSet, Image
from facecone.cpus import count_cpus
from facecone.enrollment.subject import Subject, find_subject
from facecone.faces import Face, Model
from facecone.faces.embedders.concurrent import ConcurrentEmbedder
from facecone.faces.face import Detection
from facecone.faces.photo_search import detect_photo_faces, embed_photo_face
from facecone.media import open_photo, reserve_for_files
from facecone_service.services.models import ModelLoader
from facecone_service.source_file import SourceFile
lazy from facecone.tracking import Track, track_photo
lazy from facecone_service.db.gallery_store import GalleryRecord
lazy from facecone_service.schemas.analysis import DetectionOptions

type LocatedFace = tuple[Detection, Face | None]
"""A detection in the pixels of the full-size photo, and its embedded face if that was requested."""

_RETAINED_PHOTO_COUNT = 2
"""While `find_subject` decodes a file, it keeps the previous photo and the best one so far."""


class FaceExtractor:
    def __init__(self, models: ModelLoader) -> None:
        self._models = models
        # More concurrent decodes would be no faster. A slot is taken after the memory reservation,
        # so that requests which wait for memory do not block smaller ones.
        self._decode_slots = threading.BoundedSemaphore(2 * count_cpus())

    def find_subject(
        self,
        gallery: GalleryRecord,
        files: Sequence[SourceFile],
        is_enrollment: bool,
        known: FaceSet | None = None,
        face_index: int | None = None,
        face_box: Sequence[float] | None = None,
    ) -> Subject:
        """Apply `extract_subject` with the gallery's model."""
        model = self._models.load_gallery_model(gallery)
        return self.extract_subject(model, files, is_enrollment, known, face_index, face_box)

    def extract_subject(
        self,
        model: Model,
        files: Sequence[SourceFile],
        is_enrollment: bool,
        known: FaceSet | None = None,
        face_index: int | None = None,
        face_box: Sequence[float] | None = None,
    ) -> Subject:
        """Return the one person that `files` show, as `facecone.enrollment.subject` defines it."""
        if is_enrollment:  # each face is embedded twice
            model = replace(model, embedder=ConcurrentEmbedder(model.embedder))
        sources = [(file.name, file.content) for file in files]
        contents = [file.content for file in files]
        with reserve_for_files(contents, _RETAINED_PHOTO_COUNT), self._decode_slots:
            return find_subject(
                model,
                sources,
                is_enrollment=is_enrollment,
                known=known,
                face_index=face_index,
                face_box=face_box,
            )

    def extract_face_set(self, gallery: GalleryRecord, files: Sequence[SourceFile]) -> FaceSet:
        return self.find_subject(gallery, files, is_enrollment=False).build_face_set()

    def track_photo(
        self, gallery: GalleryRecord, file: SourceFile, max_faces: int, min_confidence: float = 0
    ) -> tuple[list[Track], tuple[int, int]]:
        """Return a one-frame track for each face, largest first, and the photo's width and height.

        A detection below `min_confidence` does not count towards `max_faces`.
        """
        model = _filter_detections(self._models.load_gallery_model(gallery), min_confidence)
        with open_photo(file.content, file.name) as photo, self._decode_slots:
            return track_photo(model, photo, max_faces), photo.size

    def locate_faces(
        self, model: Model, file: SourceFile, options: DetectionOptions
    ) -> tuple[list[LocatedFace], tuple[int, int]]:
        """Return the faces of a photo, largest first, and its width and height."""
        model, faces = _filter_detections(model, options.min_confidence), list[LocatedFace]()
        with open_photo(file.content, file.name) as photo, self._decode_slots:
            for candidate in detect_photo_faces(model, photo, options.exhaustive)[: options.limit]:
                detection = candidate.to_source()
                detection = replace(detection, box=detection.box.clip(0, photo.size * 2))
                needs_face = options.embed or options.crop
                faces.append(
                    (detection, embed_photo_face(model, candidate) if needs_face else None)
                )
            return faces, photo.size


def _filter_detections(model: Model, min_confidence: float) -> Model:
    def detect_faces(image: Image) -> list[Detection]:
        return [face for face in model.detector(image) if face.confidence >= min_confidence]

    return replace(model, detector=detect_faces)
