"""Brings the stored galleries up to date with this release and the available models."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from facecone.errors import ConflictError, FaceconeError
from facecone.faces.weights import DownloadError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.schemas.galleries import DEFAULT_GALLERY, NewGallery
from facecone_service.services.galleries import GalleryService
from facecone_service.services.model_download import ModelDownloadingError
from facecone_service.services.models import FALLBACK_NOTICE, ModelLoader
from facecone_service.services.reindex import ReindexService

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class UpgradeService:
    galleries: GalleryService
    reindex: ReindexService
    store: GalleryStore
    models: ModelLoader
    default_model: str

    def prepare_galleries(self, needs_default: bool = True) -> None:
        """Create the default gallery if it is missing, and upgrade every gallery.

        Args:
            needs_default: False leaves a store that holds vectors alone without the default
                gallery, whose model would have to be downloaded.
        """
        galleries = self.galleries.list_galleries()
        needs_default |= not galleries or any(gallery.has_model for gallery in galleries)
        if needs_default and all(gallery.name != DEFAULT_GALLERY for gallery in galleries):
            self.models.prepare_model(self.default_model, timeout=0)
            self.galleries.ensure_gallery(NewGallery(name=DEFAULT_GALLERY))
        for gallery in self.galleries.list_galleries():
            self.upgrade_gallery(gallery)

    def can_leave_fallback(self, gallery: GalleryRecord) -> bool:
        """Return whether the gallery fell back to classic, and sface has become available."""
        if gallery.fell_back and self.default_model in ("auto", "sface"):
            with suppress(ModelDownloadingError, DownloadError):
                return self.models.resolve_name("auto", timeout=0) == "sface"
        return False

    def upgrade_gallery(
        self, gallery: GalleryRecord, on_progress: Callable[[int, int], None] = lambda *_: None
    ) -> None:
        """Re-embed or rebuild the gallery if its model or calibration changed. Logs any error."""
        try:
            if self.can_leave_fallback(gallery):
                log.warning("Switching the gallery %s to the model sface", gallery.name)
                self.reindex.change_model(gallery, "sface", on_progress)
                return
            if gallery.fell_back:
                log.warning("%s: %s", gallery.name, FALLBACK_NOTICE)
            if gallery.weights != self.models.get_fingerprint(gallery.model):
                log.warning("Re-embedding the gallery %s, as its model has changed", gallery.name)
                self.reindex.change_model(gallery, gallery.model, on_progress)
            elif gallery.stamp != self.store.get_index(gallery).version:
                self.reindex.rebuild_gallery(gallery)
        except ConflictError:  # its detail lists people's names, which must not be logged
            log.error("The gallery %s keeps its model: facecone reindex says why", gallery.name)
        except FaceconeError as error:
            log.error("The gallery %s could not be upgraded: %s", gallery.name, error)
