"""Identifies or verifies the faces in a request, without storing anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from facecone.arrays import FaceSet
from facecone.errors import ConflictError
from facecone.faces import make_face_set
from facecone.search import parse_vectors
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.schemas.matches import Match, SearchOptions, Vectors
from facecone_service.services.extraction import FaceExtractor
from facecone_service.services.results import build_matches
from facecone_service.source_file import SourceFile
lazy from facecone.tracking import Track


@dataclass(frozen=True)
class IdentificationService:
    store: GalleryStore
    extractor: FaceExtractor

    def identify_files(
        self, gallery: GalleryRecord, files: Sequence[SourceFile], options: SearchOptions
    ) -> Match:
        """Identify the one person in frames, face crops or a short clip."""
        faces = self.extractor.extract_face_set(gallery, files)
        return self.identify_faces(gallery, faces, options)

    def identify_vectors(
        self, gallery: GalleryRecord, request: Vectors, options: SearchOptions
    ) -> Match:
        check_model_name(gallery, request.model)
        embedding_dim = self.store.get_index(gallery).calibration.embedding_dim
        faces = parse_vectors(request.vectors, embedding_dim, request.quality)
        return self.identify_faces(gallery, faces, options)

    def identify_faces(
        self, gallery: GalleryRecord, faces: FaceSet, options: SearchOptions
    ) -> Match:
        with self.store.begin_read(gallery) as uow:
            pipeline = uow.create_pipeline()
            if options.source:
                cohorts = uow.index.cohorts
                pipeline = replace(pipeline, cohort=cohorts.get_cohort(options.source))
                cohorts.add_track(options.source, pipeline.searcher.pool_probe(faces).mean)
            decision = pipeline.identify_faces(faces, rerank=options.rerank, top=options.top)
            return build_matches(uow, [decision])[0]

    def verify_files(
        self, gallery: GalleryRecord, files: Sequence[SourceFile], person_id: int
    ) -> Match:
        """Match the one person in `files` against `person_id` alone."""
        with self.store.begin_read(gallery) as uow:
            PersonRepository(uow).get_row(person_id)
        faces = self.extractor.extract_face_set(gallery, files)
        with self.store.begin_read(gallery) as uow:
            return build_matches(uow, [uow.create_pipeline().verify_faces(faces, person_id)])[0]

    def identify_tracks(
        self, gallery: GalleryRecord, tracks: Sequence[Track], person_id: int | None = None
    ) -> list[Match]:
        """Identify the tracks of one file or, with `person_id`, verify each against that person."""
        with self.store.begin_read(gallery) as uow:
            pipeline = uow.create_pipeline()
            if person_id is None:
                return build_matches(uow, pipeline.identify_tracks(tracks))
            decisions = pipeline.identify_tracks(
                tracks, lambda track: pipeline.verify_faces(make_face_set(track.faces), person_id)
            )
            return build_matches(uow, decisions)


def check_model_name(gallery: GalleryRecord, model: str | None) -> None:
    """Raise `wrong_model` if a request says that its vectors come from another model."""
    if model not in (None, gallery.model):
        detail = f"model is {model!r}, but the gallery holds vectors of the model {gallery.model}"
        raise ConflictError("wrong_model", detail)
