"""A gallery's in-memory search index, synchronised with the store through the change log."""

import threading
from collections.abc import Sequence
from functools import partial
from itertools import batched

import numpy as np
from sqlalchemy import bindparam, insert, select, update

from facecone.arrays import FaceSet
from facecone.search import Calibration, Searcher
from facecone.search.segment import SAMPLE_SIZE
from facecone_service.db.serialization import read_person_faces
from facecone_service.db.source_cohorts import SourceCohorts
from facecone_service.db.tables import changes, galleries, people, templates
from facecone_service.db.unit_of_work import BATCH_SIZE, UnitOfWork
from facecone_service.errors import GalleryChangedError
lazy from facecone_service.db.cache import FeatureCache

MAX_LOGGED_REVISIONS = 10_000
"""An index that is more revisions behind than this is reloaded."""
_GALLERY_REVISION = select(galleries.c.revision).where(
    galleries.c.id == bindparam("id"), galleries.c.epoch == bindparam("epoch")
)
_PERSON_REVISIONS = select(*templates.c["person_id", "revision"]).where(
    templates.c.person_id.in_(bindparam("ids", expanding=True))
)


class GalleryIndex:
    """This process's index of one epoch of one gallery."""

    def __init__(
        self, gallery_id: int, epoch: str, calibration: Calibration, cache: FeatureCache | None
    ) -> None:
        self.epoch, self.calibration = epoch, calibration
        self._gallery_id, self._cache = gallery_id, cache
        self._searcher = Searcher(calibration)
        self.version = self._searcher.version
        self.revision = -1
        self.cohorts = SourceCohorts(calibration.embedding_dim)
        """Replaced by an empty one whenever a person is deleted, who may be in any cohort."""
        self._update_lock = threading.Lock()
        self._pending_evictions: set[int] = set()

    def bind_searcher(self, uow: UnitOfWork) -> Searcher:
        """Catch up to the revision that `uow` sees, and return a searcher that reads through it."""
        revision = uow.scalar(_GALLERY_REVISION, {"id": self._gallery_id, "epoch": self.epoch})
        if revision is None:
            raise GalleryChangedError
        if revision > self.revision:
            with self._update_lock:
                if revision > self.revision:
                    self._apply_changes(uow, revision)
        return self._searcher.bind_fetch(partial(self._fetch_faces, uow))

    def estimate_fpir(self, uow: UnitOfWork, false_name_rate: float, person_count: int) -> float:
        """Estimate the gallery's FPIR from its newest people, without loading the whole index."""
        return self._load_searcher(uow, SAMPLE_SIZE).estimate_fpir(false_name_rate, person_count)

    def evict_cached(self, person_ids: Sequence[int]) -> None:
        """Evict these people, and all who were deleted, from Redis. A later call retries a failure.

        Every process does this, because its own searches may have cached them again.
        """
        self._pending_evictions.update(person_ids if self._cache else ())
        pending_ids = list(self._pending_evictions)
        if self._cache and pending_ids and self._cache.evict_people(self.epoch, pending_ids):
            self._pending_evictions.difference_update(pending_ids)

    def write_templates(self, uow: UnitOfWork, person_ids: Sequence[int], revision: int) -> None:
        """Replace these people's stored templates with ones built from their current faces."""
        for batch in batched(person_ids, BATCH_SIZE):
            uow.delete_rows(templates, uow.match_any(templates.c.person_id, batch))
            if face_sets := read_person_faces(uow, batch):
                uow.insert_columns(
                    templates,
                    person_id=list(face_sets),
                    revision=[revision] * len(face_sets),
                    template=self._searcher.build_templates(list(face_sets.values())),
                )

    def log_changes(self, uow: UnitOfWork, person_ids: Sequence[int]) -> int:
        """Append these people to the change log under a new revision, and return that revision."""
        increment = update(galleries).values(revision=galleries.c.revision + 1)
        increment = increment.filter_by(id=self._gallery_id).returning(galleries.c.revision)
        revision: int = uow.execute(increment).scalar_one()
        row = {"revision": revision, "people": np.asarray(person_ids, "<i8").tobytes()}
        uow.execute(insert(changes), {"gallery_id": self._gallery_id, **row})
        is_old = changes.c.revision <= revision - MAX_LOGGED_REVISIONS
        uow.delete_rows(changes, changes.c.gallery_id == self._gallery_id, is_old)
        return revision

    def read_changes(self, uow: UnitOfWork, after: int, until: int) -> list[int] | None:
        """Return the people changed in revisions (after, until], or None if the log lacks some."""
        if after < 0 or until - after > MAX_LOGGED_REVISIONS:
            return None
        query = select(changes.c.people).where(changes.c.revision.between(after + 1, until))
        entries = uow.scalars(query.where(changes.c.gallery_id == self._gallery_id))
        person_ids: list[int] = np.unique(np.frombuffer(b"".join(entries), "<i8")).tolist()
        return person_ids

    def _apply_changes(self, uow: UnitOfWork, revision: int) -> None:
        changed_ids = self.read_changes(uow, self.revision, revision)
        if changed_ids is None:
            self._searcher = self._load_searcher(uow)
            self.cohorts = SourceCohorts(self.calibration.embedding_dim)
        for batch in batched(changed_ids or (), BATCH_SIZE):
            query = select(templates).where(templates.c.person_id.in_(batch))
            stored = {row.person_id: row.template for row in uow.execute(query)}
            self._searcher.put_templates(list(stored), list(stored.values()))
            if deleted_ids := [person_id for person_id in batch if person_id not in stored]:
                self._searcher.remove_people(deleted_ids)
                self.cohorts = SourceCohorts(self.calibration.embedding_dim)
                self._pending_evictions.update(deleted_ids if self._cache else ())
        self.revision = revision

    def _load_searcher(self, uow: UnitOfWork, limit: int | None = None) -> Searcher:
        searcher = Searcher(self.calibration)
        query = select(*templates.c["person_id", "template"]).join(people)
        query = query.where(people.c.gallery_id == self._gallery_id)
        if limit:
            query = query.order_by(people.c.id.desc()).limit(limit)
        for rows in uow.execute(query.execution_options(yield_per=50_000)).partitions():
            searcher.put_templates(*zip(*rows, strict=True))
        return searcher

    def _fetch_faces(self, uow: UnitOfWork, person_ids: Sequence[int]) -> dict[int, FaceSet]:
        if self._cache is None or uow.is_write:  # a write may roll back, so it is never cached
            return read_person_faces(uow, person_ids)
        rows = uow.execute(_PERSON_REVISIONS, {"ids": list(person_ids)})
        revisions = {row.person_id: row.revision for row in rows}
        if not revisions:
            return {}
        face_sets = self._cache.get_faces(self.epoch, revisions, self.calibration.embedding_dim)
        if missed_ids := revisions.keys() - face_sets:
            fetched = read_person_faces(uow, missed_ids)
            self._cache.put_faces(self.epoch, revisions, fetched)
            face_sets |= fetched
        return face_sets
