"""Changes a gallery's model in the background. The request is stored, so a restart resumes it."""

import logging
import threading
from contextlib import suppress
from dataclasses import dataclass

from facecone.errors import ConflictError, FaceconeError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.galleries import get_gallery, update_gallery
from facecone_service.db.repositories.model_changes import get_model_change
from facecone_service.db.repositories.staged_faces import StagedFaceRepository
from facecone_service.errors import GalleryChangedError
from facecone_service.schemas.model_changes import ModelChangeFailure, ModelStatus
from facecone_service.services.model_download import ModelDownloadingError
from facecone_service.services.models import ModelLoader
from facecone_service.services.reindex import ReindexService, check_no_person_lost

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelChangeService:
    store: GalleryStore
    models: ModelLoader
    reindex: ReindexService

    def request_change(self, gallery: GalleryRecord, model_name: str) -> ModelStatus:
        """Validate and store the request, which replaces any other. The current model cancels."""
        target_model = None if model_name == gallery.model else model_name
        if target_model:
            self.models.retry_download(target_model)
            with suppress(ModelDownloadingError):
                self.models.load_model(target_model, timeout=0)
        with self.store.begin_write(gallery) as uow:
            if target_model:
                check_no_person_lost(self._open_staging(uow, model_name), model_name, False)
            if target_model != get_model_change(uow)[0]:
                self._open_staging(uow, model_name).clear_staged_faces()
            update_gallery(uow, target_model=target_model, target_model_error=None)
            record_action(uow, "change_model", model_name)
        return self.get_status(gallery)

    def get_status(self, gallery: GalleryRecord) -> ModelStatus:
        with self.store.begin_read(gallery) as uow:
            model = get_gallery(uow, gallery.name).model  # the switch may have just committed
            target_model, error = get_model_change(uow)
            if target_model is None:
                return ModelStatus(model=model, status="ready")
            status = ModelStatus(model=model, target_model=target_model, status="embedding")
            if error:
                status.status, status.error = (
                    "failed",
                    self._describe_error(uow, target_model, error),
                )
            elif download := self.models.get_download_progress(target_model):
                status.status = "downloading"
                status.progress = download.total_bytes and (
                    download.downloaded_bytes / download.total_bytes
                )
                if failure := self.models.get_downloader(target_model).get_last_error():
                    status.error = ModelChangeFailure(code=failure.code, detail=failure.detail)
            else:
                status.progress = self._open_staging(uow, target_model).compute_progress()
            return status

    def run_change(self, gallery_name: str, target_model: str, stop_event: threading.Event) -> None:
        """Run a pending change, until it completes, fails, is replaced or `stop_event` is set."""
        with self.store.database.begin_read() as uow:
            gallery = get_gallery(uow, gallery_name)

        def check_still_requested(*_: int) -> None:
            with self.store.begin_read(gallery) as uow:
                if stop_event.is_set() or get_model_change(uow)[0] != target_model:
                    raise InterruptedError

        def complete_change(uow: GalleryUnitOfWork) -> None:
            if get_model_change(uow)[0] != target_model:
                raise InterruptedError
            update_gallery(uow, target_model=None, target_model_error=None)

        try:
            self.models.load_model(target_model, timeout=0)
        except ModelDownloadingError:
            return
        except FaceconeError as error:
            self._record_failure(gallery, target_model, error.code, error.detail)
            return
        try:
            self.reindex.change_model(gallery, target_model, check_still_requested, complete_change)
            log.info("The gallery %s now uses the model %s", gallery.name, target_model)
        except InterruptedError, GalleryChangedError:
            pass  # if the change is still pending, the next call resumes it
        except ConflictError as error:
            # Its detail lists people's names, which must not outlive their deletion.
            detail = f"The model {target_model} had no usable crop of some people: try again"
            self._record_failure(gallery, target_model, error.code, detail)

    def _record_failure(
        self, gallery: GalleryRecord, target_model: str, code: str, detail: str
    ) -> None:
        log.error("The gallery %s keeps its model: %s", gallery.name, detail)
        with self.store.begin_write(gallery) as uow:
            if get_model_change(uow)[0] == target_model:
                update_gallery(uow, target_model_error={"code": code, "detail": detail})

    def _describe_error(
        self, uow: GalleryUnitOfWork, target_model: str, error: dict[str, str]
    ) -> ModelChangeFailure:
        """Add the current names of the people without a usable crop, which are never stored."""
        if error["code"] == "no_usable_crop":
            try:
                check_no_person_lost(self._open_staging(uow, target_model), target_model, True)
            except ConflictError as conflict:
                return ModelChangeFailure(code=conflict.code, detail=conflict.detail)
        return ModelChangeFailure(**error)

    def _open_staging(self, uow: GalleryUnitOfWork, model_name: str) -> StagedFaceRepository:
        return StagedFaceRepository(uow, self.models.get_fingerprint(model_name))
