"""Moves a gallery to another model or calibration, and rebuilds its derived data.

New embeddings are staged beside the current ones, which stay in use until one transaction switches.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched

from facecone.errors import ConflictError, InvalidInputError
from facecone.faces import Model
from facecone.search import Calibration
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.galleries import generate_epoch, update_gallery
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.serialization import decode_face, encode_floats
from facecone_service.db.unit_of_work import Record
from facecone_service.services.models import ModelLoader
lazy from facecone_service.db.repositories.groups import GroupRepository
lazy from facecone_service.db.repositories.history import HistoryRepository
lazy from facecone_service.db.repositories.staged_faces import StagedFaceRepository
lazy from facecone_service.db.repositories.track_embeddings import TrackEmbeddingRepository
lazy from facecone_service.db.repositories.tracks import TrackRepository
lazy from facecone_service.services.matching import match_tracks

log = logging.getLogger(__name__)
STAGING_BATCH_SIZE = 50


@dataclass(frozen=True)
class ReindexService:
    store: GalleryStore
    models: ModelLoader

    def change_model(
        self,
        gallery: GalleryRecord,
        model_name: str,
        on_progress: Callable[[int, int], None],
        before_switch: Callable[[GalleryUnitOfWork], None] = lambda _: None,
    ) -> None:
        """Re-embed every stored crop with a model. An interrupted run resumes when it is repeated.

        `before_switch` is called first in the transaction that switches to the new embeddings.

        Raises:
            ConflictError: `no_usable_crop`, if a person would be left without an embedding.
        """
        model = self.models.load_model(model_name)
        fingerprint = model.card.embedding_fingerprint
        self._stage_faces(gallery, model, on_progress)
        with self.store.begin_write(gallery) as uow:
            before_switch(uow)
            staging = StagedFaceRepository(uow, fingerprint)
            for batch in batched(staging.list_pending_ids(), STAGING_BATCH_SIZE):  # added meanwhile
                staging.stage_faces(_embed_rows(model, FaceRepository(uow).find_rows("id", batch)))
            check_no_person_lost(staging, model_name, after_staging=True)
            if fingerprint != gallery.weights:
                if count := staging.delete_imported_faces():
                    log.warning("%d imported vectors of the old model are dropped", count)
                GroupRepository(uow).delete_unedited_groups()
                HistoryRepository(uow).delete_face_entries()  # their embeddings are obsolete
                update_gallery(uow, weights=fingerprint, calibration=None)
            if model_name != gallery.model:
                update_gallery(uow, model=model_name, fell_back=False)
            staging.apply_staged_faces()
            self._rebuild_derived_data(uow)
        self.store.evict_epoch(gallery.epoch)

    def change_calibration(self, gallery: GalleryRecord, calibration: Calibration | None) -> None:
        """Give the gallery its own calibration or, with None, restore its model's."""
        self.rebuild_gallery(gallery, calibration=calibration and calibration.model_dump_json())

    def rebuild_gallery(self, gallery: GalleryRecord, **values: object) -> None:
        """Set these columns of the gallery, and rebuild its templates and matches."""
        with self.store.begin_write(gallery) as uow:
            self._rebuild_derived_data(uow, **values)
        self.store.evict_epoch(gallery.epoch)

    def _stage_faces(
        self, gallery: GalleryRecord, model: Model, on_progress: Callable[[int, int], None]
    ) -> None:
        fingerprint = model.card.embedding_fingerprint
        with self.store.begin_read(gallery) as uow:
            staging = StagedFaceRepository(uow, fingerprint)
            check_no_person_lost(staging, model.card.name, after_staging=False)
            face_ids = staging.list_pending_ids()
        staged_count = 0
        for batch in batched(face_ids, STAGING_BATCH_SIZE):
            with self.store.begin_read(gallery) as uow:
                rows = FaceRepository(uow).find_rows("id", batch)
            columns_by_face = _embed_rows(model, rows)
            with self.store.begin_write(gallery) as uow:
                StagedFaceRepository(uow, fingerprint).stage_faces(columns_by_face)
            on_progress(staged_count := staged_count + len(batch), len(face_ids))

    def _rebuild_derived_data(self, uow: GalleryUnitOfWork, **values: object) -> None:
        update_gallery(uow, epoch=generate_epoch(), **values)
        update_gallery(uow, stamp=self.store.get_index(uow.gallery).version)
        uow.index.write_templates(uow, PersonRepository(uow).find_ids(), revision=0)
        TrackEmbeddingRepository(uow).delete_embeddings()
        match_tracks(uow, TrackRepository(uow).find_ids(ended=True))
        # Clustering never splits a group, but the new calibration may forbid one of its links.
        min_weight = uow.index.calibration.least_evidence
        match_tracks(uow, GroupRepository(uow).dissolve_weak_groups(min_weight))


def _embed_rows(model: Model, rows: Sequence[Record]) -> dict[int, dict[str, object]]:
    """Return each face's new `embedding` and `quality`; the former is None if no face is found."""
    columns_by_face: dict[int, dict[str, object]] = {}
    for row in rows:
        try:
            face = model.reembed_face(decode_face(row), is_enrollment=row.person_id is not None)
            embedding, quality = encode_floats(face.embedding), float(face.quality)
        except InvalidInputError:
            embedding, quality = None, row.quality
        columns_by_face[row.id] = {"embedding": embedding, "quality": quality}
    return columns_by_face


def check_no_person_lost(
    staging: StagedFaceRepository, model_name: str, after_staging: bool
) -> None:
    """Raise `no_usable_crop` if a person has no crop or, `after_staging`, no new embedding."""
    names, count = staging.find_faceless_people(after_staging)
    if count:
        raise ConflictError(
            "no_usable_crop",
            f"The model {model_name} has no usable crop of {count} people, so nothing "
            f"was changed. Add a photo of each, or delete them: {', '.join(names)}",
        )
