"""Finds stored tracks by a photo of a person who need not be enrolled."""

from collections.abc import Sequence
from dataclasses import dataclass

from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.db.repositories.track_embeddings import TrackEmbeddingRepository
from facecone_service.db.repositories.track_search import TrackSearchRepository
from facecone_service.db.serialization import read_track_faces
from facecone_service.schemas.paging import Page
from facecone_service.schemas.tracks import (
    Likeness,
)
from facecone_service.services.extraction import FaceExtractor
from facecone_service.services.rematching import ArchiveStore
from facecone_service.services.results import build_tracks
from facecone_service.source_file import SourceFile


@dataclass(frozen=True)
class TrackSearchService:
    archive: ArchiveStore
    extractor: FaceExtractor

    def search_by_photo(
        self,
        gallery: GalleryRecord,
        files: Sequence[SourceFile],
        limit: int,
        face_box: Sequence[float] | None = None,
    ) -> Page[Likeness]:
        """Return the `limit` tracks most similar to the person in `files`, who is not enrolled."""
        subject = self.extractor.find_subject(gallery, files, is_enrollment=True, face_box=face_box)
        person = subject.build_face_set()
        with self.archive.begin_read(gallery) as uow:
            searcher, fpir = uow.create_pipeline().searcher, gallery.false_name_rate
            query_embedding = searcher.pool_probe(person).mean
            top_scores: list[tuple[float, int]] = []
            for ids, embeddings in TrackEmbeddingRepository(uow).read_batches(archived=True):
                top_scores += zip(
                    (embeddings @ query_embedding).tolist(), ids.tolist(), strict=True
                )
                top_scores = sorted(top_scores, reverse=True)[:limit]
            face_sets = read_track_faces(uow, (track_id for _, track_id in top_scores))
            tracks = build_tracks(uow, TrackSearchRepository(uow).find_rows(list(face_sets)))
        results = [
            Likeness(track=track, score=decision.score or 0.0, status=decision.status)
            for track in tracks
            for decision in [searcher.compare_sets(face_sets[int(track.id)], person, fpir)]
        ]
        return Page(items=sorted(results, key=lambda result: -result.score), next=None)
