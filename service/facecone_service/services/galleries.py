"""Creates, reads, updates and deletes galleries."""

from contextlib import suppress
from dataclasses import dataclass

from facecone.errors import ConflictError, NotFoundError
from facecone.search import Searcher
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories import galleries
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.schemas.galleries import (
    DEFAULT_GALLERY,
    GalleryChange,
    GalleryInfo,
    NewGallery,
)
from facecone_service.services.models import ModelLoader
from facecone_service.services.uploads import UploadDirectory
lazy from facecone_service.db.repositories.scans import ScanRepository
lazy from facecone_service.db.repositories.tombstones import TombstoneRepository


@dataclass(frozen=True)
class GalleryService:
    store: GalleryStore
    models: ModelLoader
    uploads: UploadDirectory
    default_model: str

    def get_gallery(self, name: str) -> GalleryRecord:
        with self.store.database.begin_read() as uow:
            return galleries.get_gallery(uow, name)

    def list_galleries(self) -> list[GalleryRecord]:
        with self.store.database.begin_read() as uow:
            return galleries.list_galleries(uow)

    def describe_gallery(self, gallery: GalleryRecord) -> GalleryInfo:
        with self.store.begin_read(gallery) as uow:
            person_count = PersonRepository(uow).count_rows()
            index, estimated_rate = self.store.get_index(gallery), None
            if index.version == gallery.stamp and gallery.has_model:
                estimated_rate = index.estimate_fpir(uow, gallery.false_name_rate, person_count)
        return GalleryInfo(
            name=gallery.name,
            model=gallery.model,
            width=index.calibration.embedding_dim,
            false_name_rate=gallery.false_name_rate,
            estimated_false_name_rate=estimated_rate,
            people=person_count,
            notice=self.models.get_fallback_notice() if gallery.fell_back else None,
        )

    def warm_up_gallery(self, gallery: GalleryRecord) -> int:
        """Load the gallery's index and model, without waiting for a download. Return its size."""
        if gallery.has_model:
            self.models.load_model(gallery.model, timeout=0)
            self.models.load_gallery_model(gallery)
        return self.store.sync_index(gallery)

    def create_gallery(self, new_gallery: NewGallery) -> GalleryRecord:
        requested_model = new_gallery.model or self.default_model
        model = self.models.prepare_model(requested_model)
        with self.store.database.begin_write() as uow:
            return galleries.insert_gallery(
                uow,
                new_gallery.name,
                false_name_rate=new_gallery.false_name_rate,
                model=model,
                fell_back=requested_model == "auto" and model == "classic",
                weights=self.models.get_fingerprint(model),
                stamp=Searcher(self.models.load_calibration(model)).version,
            )

    def ensure_gallery(self, new_gallery: NewGallery) -> None:
        """Create the gallery unless it exists."""
        try:
            self.get_gallery(new_gallery.name)
        except NotFoundError:
            with suppress(ConflictError):  # another process created it first
                self.create_gallery(new_gallery)

    def update_gallery(self, gallery: GalleryRecord, change: GalleryChange) -> GalleryRecord:
        with self.store.begin_write(gallery) as uow:
            # Every threshold changes, so every stored match is stale.
            galleries.update_gallery(uow, **change.model_dump(), matched_revision=-1)
            return uow.gallery

    def delete_gallery(self, gallery: GalleryRecord) -> None:
        """Delete the gallery with all its people, scans and tracks."""
        if gallery.name == DEFAULT_GALLERY:
            raise ConflictError("default_gallery", "The gallery default cannot be deleted")
        with self.store.begin_write(gallery) as uow:
            scans = ScanRepository(uow).find_rows()
            TombstoneRepository(uow).record_ids("galleries", [gallery.id])
            galleries.delete_gallery(uow)
            record_action(uow, "delete_gallery")
            uow.purge_on_commit()
        self.uploads.remove_unreferenced(*(scan.upload for scan in scans))
        self.uploads.remove_unreferenced(*(scan.kept_upload for scan in scans))
        self.store.indexes.pop(gallery.id, None)
        self.store.evict_epoch(gallery.epoch)
