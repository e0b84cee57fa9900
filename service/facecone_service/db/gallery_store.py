"""Units of work that are scoped to one gallery, and keep its index up to date."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlalchemy import select

from facecone.errors import ConflictError, UnavailableError
from facecone.pipeline import Pipeline
from facecone.search import Calibration
from facecone_service.db.database import Database
from facecone_service.db.gallery_index import GalleryIndex
from facecone_service.db.tables import galleries
from facecone_service.db.unit_of_work import UnitOfWork
from facecone_service.errors import GalleryChangedError
from facecone_service.schemas.galleries import parse_vector_width
lazy from facecone_service.db.cache import FeatureCache

type OptionalCache = FeatureCache | None
"""`dataclass` evaluates a field's annotation, but not an alias, so Redis is not imported."""


@dataclass(frozen=True)
class GalleryRecord:
    """A gallery's row as it was read. It is rejected once the gallery has a new epoch."""

    id: int
    name: str
    false_name_rate: float
    model: str
    fell_back: bool
    calibration: str | None
    weights: str
    """The embedding fingerprint of the model that made the stored embeddings."""
    stamp: str
    """The version of the searcher that made the stored templates."""
    epoch: str

    @property
    def has_model(self) -> bool:
        """False for a gallery of vectors alone."""
        return parse_vector_width(self.model) is None

    def require_model(self) -> None:
        """Raise `no_model` unless the gallery can embed faces."""
        if not self.has_model:
            raise ConflictError(
                "no_model",
                f"The gallery {self.name} holds vectors alone, and has no model for photos or "
                "video: import vectors, and identify by vectors",
            )

    def make_outdated_error(self) -> UnavailableError:
        return UnavailableError(
            "gallery_outdated",
            f"The gallery {self.name} was built with another version of the model "
            f"{self.model}: restart facecone, and see its log if the error persists",
        )


class GalleryUnitOfWork(UnitOfWork):
    """A transaction on one gallery. Repositories restrict their queries to `gallery`."""

    def __init__(self, parent: UnitOfWork, gallery: GalleryRecord, store: GalleryStore) -> None:
        super().__init__(parent.connection, parent.is_write)
        self.gallery, self._store = gallery, store
        self.check_disk_space = store.database.check_disk_space
        self.purged_person_ids: list[int] | None = None

    @property
    def index(self) -> GalleryIndex:
        index = self._store.get_index(self.gallery)
        if index.version != self.gallery.stamp:
            raise self.gallery.make_outdated_error()
        return index

    def create_pipeline(self) -> Pipeline:
        """Catch the index up, and return a pipeline over the people that this transaction sees.

        Do not call it after `record_person_changes`: the transaction may still roll back.
        """
        return Pipeline(self.index.bind_searcher(self), self.gallery.false_name_rate)

    def record_person_changes(self, person_ids: Sequence[int]) -> None:
        """Update templates and the change log. Call it after changing these people's faces."""
        self.index.write_templates(self, person_ids, self.index.log_changes(self, person_ids))

    def purge_on_commit(self, *person_ids: int) -> None:
        """After the commit, purge deleted rows from disk, and `person_ids` from every cache."""
        self.purged_person_ids = [*(self.purged_person_ids or ()), *person_ids]


@dataclass(frozen=True, eq=False)
class GalleryStore:
    """Begins units of work on galleries, and holds this process's indexes by gallery id."""

    database: Database
    cache: OptionalCache
    load_calibration: Callable[[str, str | None], Calibration]
    """Takes a gallery's `model` and `calibration`."""
    indexes: dict[int, GalleryIndex] = field(default_factory=dict)

    @contextmanager
    def begin_read(self, gallery: GalleryRecord) -> Iterator[GalleryUnitOfWork]:
        with self.database.begin_read() as parent:
            yield GalleryUnitOfWork(parent, gallery, self)

    @contextmanager
    def begin_write(self, gallery: GalleryRecord) -> Iterator[GalleryUnitOfWork]:
        """Begin a transaction that locks the gallery's row and reads its current FPIR target.

        Raises:
            GalleryChangedError: If the gallery was rebuilt or deleted after `gallery` was read.
        """
        query = select(galleries.c.false_name_rate).filter_by(id=gallery.id, epoch=gallery.epoch)
        with self.database.begin_write() as parent:
            if (rate := parent.scalar(query.with_for_update(key_share=True))) is None:
                raise GalleryChangedError
            uow = GalleryUnitOfWork(parent, replace(gallery, false_name_rate=rate), self)
            yield uow
        if uow.purged_person_ids is not None:
            self.database.purge_deleted()
        if uow.purged_person_ids:
            self.sync_index(gallery, uow.purged_person_ids)

    def get_index(self, gallery: GalleryRecord) -> GalleryIndex:
        """Return the index for the gallery's epoch. A new one is empty until its first search."""
        index = self.indexes.get(gallery.id)
        if index is None or index.epoch != gallery.epoch:
            calibration = self.load_calibration(gallery.model, gallery.calibration)
            index = GalleryIndex(gallery.id, gallery.epoch, calibration, self.cache)
            self.indexes[gallery.id] = index
        return index

    def sync_index(self, gallery: GalleryRecord, evicted_ids: Sequence[int] = ()) -> int:
        """Catch the index up, evict deleted people from Redis, and return the person count."""
        with self.begin_read(gallery) as uow:
            person_count = len(uow.create_pipeline().searcher)
        uow.index.evict_cached(evicted_ids)
        return person_count

    def evict_epoch(self, epoch: str) -> None:
        if self.cache:
            self.cache.evict_epoch(epoch)

    def close(self) -> None:
        self.database.close()
        if self.cache:
            self.cache.close()
