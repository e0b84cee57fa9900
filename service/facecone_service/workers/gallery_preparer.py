"""Prepares a server's galleries without blocking on the model download."""

import logging
from contextlib import suppress

from facecone.errors import FaceconeError, UnavailableError
from facecone.faces.weights import DownloadError
from facecone_service.schemas.galleries import DEFAULT_GALLERY
from facecone_service.services.model_download import ModelDownloadingError
from facecone_service.services.upgrade import UpgradeService
from facecone_service.workers.periodic_worker import PeriodicWorker

log = logging.getLogger(__name__)

PREPARE_POLL_INTERVAL = 0.1
UPGRADE_POLL_INTERVAL = 2.0
UPGRADE_RETRY_INTERVAL = 600.0
"""Seconds before a gallery that could not be re-embedded is tried again."""


class GalleryPreparer(PeriodicWorker):
    """Creates the default gallery once its model is decided, and later upgrades fallbacks to sface.

    If no download is pending, the constructor prepares the galleries.
    """

    def __init__(self, upgrade: UpgradeService) -> None:
        super().__init__("Gallery preparation")
        self._upgrade, self._galleries = upgrade, upgrade.galleries
        upgrade.models.downloads_in_background = True
        self.is_prepared = False
        self.download_error: DownloadError | None = None
        self._prepare_galleries()

    def check_prepared(self) -> None:
        """Raise `UnavailableError`, with the cause, until the default gallery exists."""
        if self.is_prepared:
            return
        if error := self.download_error:
            raise UnavailableError(error.code, error.detail)
        default_model = self._upgrade.default_model
        model_name = "sface" if default_model == "auto" else default_model
        raise self._upgrade.models.get_downloader(model_name).build_pending_error()

    def run_iteration(self) -> float:
        if not self.is_prepared:
            self._prepare_galleries()
            return PREPARE_POLL_INTERVAL
        galleries = list(filter(self._upgrade.can_leave_fallback, self._galleries.list_galleries()))
        with suppress(InterruptedError):
            for gallery in galleries:
                self._upgrade.upgrade_gallery(gallery, self._raise_if_stopping)
        return UPGRADE_RETRY_INTERVAL if galleries else UPGRADE_POLL_INTERVAL

    def request_stop(self) -> None:
        self._upgrade.models.stop_downloads()
        super().request_stop()

    def _prepare_galleries(self) -> None:
        try:
            self._upgrade.prepare_galleries()
        except ModelDownloadingError:
            self.download_error = None
        except DownloadError as error:  # the downloader logs it, and retries
            self.download_error = error
        else:
            self._warm_up_galleries()
            self.is_prepared = True

    def _warm_up_galleries(self) -> None:
        for gallery in self._galleries.list_galleries():
            try:
                size = self._galleries.warm_up_gallery(gallery)
                log.info("The gallery %s has %d people, on %s", gallery.name, size, gallery.model)
            except ModelDownloadingError, DownloadError:
                log.warning("The gallery %s is waiting for the model download", gallery.name)
            except FaceconeError as error:
                if gallery.name == DEFAULT_GALLERY:
                    raise
                log.error("The gallery %s cannot be used: %s", gallery.name, error)

    def _raise_if_stopping(self, *_: int) -> None:
        if self.stop_event.is_set():
            raise InterruptedError  # the next start resumes the re-embedding
