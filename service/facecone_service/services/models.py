"""Loads each model once per process, and chooses the model for a new gallery."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial

from facecone.errors import ConflictError, FaceconeError, UnavailableError
from facecone.faces import Model, load_card, load_model
from facecone.faces.model import list_weights_files
from facecone.faces.model_card import WeightsFile
from facecone.faces.weights import DownloadError, DownloadProgress, fetch_weights, find_local_file
from facecone.inference.factory import resolve_device
from facecone.inference.openvino_session import import_openvino
from facecone_service.services.model_download import (
    WAIT_TIMEOUT,
    BackgroundDownloader,
    ModelDownloadingError,
)
from facecone_service.settings import Settings
lazy from facecone.gallery import calibration_of
lazy from facecone.search import Calibration
lazy from facecone_service.db.gallery_store import GalleryRecord
lazy from facecone_service.schemas.galleries import parse_vector_width

log = logging.getLogger(__name__)

FALLBACK_NOTICE = (
    "This gallery uses the model classic, which recognizes people only under one camera and "
    "light, because the weights of sface were unavailable. facecone keeps trying, and switches to "
    "sface once it can download them, or finds them in FACECONE_MODEL_DIR."
)
_PRELOAD_SWITCH_INTERVAL = 0.0005
"""Seconds that the preload waits for the GIL after each native call. Python's default is 0.005."""
type FileDownloader = Callable[[WeightsFile], object]


class ModelLoader:
    """Missing weights are downloaded by `download_file`, or in a server in background threads."""

    def __init__(self, settings: Settings, download_file: FileDownloader | None = None) -> None:
        if settings.device != "auto":  # fail at startup, and never fall back to `classic`
            resolve_device(settings.device)
        self._settings = settings
        self._download_file = download_file or (lambda file: fetch_weights(file, None))
        self._download_errors: dict[str, DownloadError] = {}
        self._fallback_cause = ""
        self._models: dict[str, Model] = {}
        self._load_lock = threading.Lock()
        self._downloaders: dict[str, BackgroundDownloader] = {}
        self.downloads_in_background = False
        self.load_card = cache(partial(load_card, model_directory=settings.model_dir))

    def load_model(self, name: str, timeout: float | None = None) -> Model:
        """Return the model, after waiting up to `timeout` seconds for a background download."""
        if name not in self._models:
            if parse_vector_width(name):
                raise ConflictError("no_model", f"{name} has no weights: name a face model")
            settings = self._settings
            self.load_card(name).check_license(settings.accept_non_commercial)
            if not settings.model_dir and list_weights_files(self.load_card(name)):
                self._download_weights(name, WAIT_TIMEOUT if timeout is None else timeout)
            self._load_from_disk(name)
        return self._models[name]

    def load_requested_model(self, name: str | None) -> Model:
        """Return the default model, or one that a caller without the scope admin names.

        Raises:
            ConflictError: `model_not_installed`, if a server would have to download the latter.
        """
        if name is None or name in ("auto", self._settings.model):
            return self.load_model(self.resolve_name(name or self._settings.model))
        if self.downloads_in_background and not (name in self._models or self._is_installed(name)):
            detail = f"The model {name} is not installed: run facecone models download {name}"
            raise ConflictError("model_not_installed", detail)
        return self.load_model(name)

    def start_preload(self) -> threading.Thread:
        """Load the default model in a thread, unless that requires a download.

        Compiling a network releases the GIL, so it overlaps with the caller's imports.
        """
        name = "sface" if self._settings.model == "auto" else self._settings.model
        if name != "classic" and not name.startswith("vectors:"):
            import_openvino()  # in the thread, it would share the GIL and delay the compilation
        thread = threading.Thread(target=self._preload_model, args=[name], name="Model preload")
        thread.start()
        return thread

    def load_gallery_model(self, gallery: GalleryRecord) -> Model:
        """Return the gallery's model. Raises `gallery_outdated` if its weights have changed."""
        gallery.require_model()
        model = self.load_model(gallery.model)
        if model.card.embedding_fingerprint != gallery.weights:
            raise gallery.make_outdated_error()
        return model

    def get_fingerprint(self, name: str) -> str:
        """Return what a gallery records to identify the origin of its embeddings."""
        return name if parse_vector_width(name) else self.load_card(name).embedding_fingerprint

    def prepare_model(self, name: str, timeout: float | None = None) -> str:
        """Resolve the model of a new gallery, and load it unless it is `vectors:N`."""
        if not parse_vector_width(name := self.resolve_name(name, timeout)):
            self.load_model(name, timeout)
        return name

    def load_calibration(self, name: str, gallery_json: str | None = None) -> Calibration:
        """Return a gallery's own calibration if `gallery_json` is given, or else the model's."""
        if width := parse_vector_width(name):
            return Calibration.create_foreign(width)
        model_calibration = calibration_of(self.load_card(name))
        if not gallery_json:
            return model_calibration
        # `calibrate` does not fit this field, and a stored calibration may lack it.
        update = {"unrecognizable": model_calibration.unrecognizable}
        return Calibration.model_validate_json(gallery_json).model_copy(update=update)

    def resolve_name(self, name: str, timeout: float | None = None) -> str:
        """Resolve `auto`: to sface, or to classic if the weights are permanently unavailable."""
        if name != "auto":
            return name
        try:
            self.load_model("sface", timeout)
        except ModelDownloadingError:
            raise
        except UnavailableError as error:
            if isinstance(error, DownloadError) and error.is_transient:
                raise
            if error.code == "device_unavailable":
                raise
            if error.detail != self._fallback_cause:
                log.warning("The model sface is unavailable, so auto means classic: %s", error)
            self._fallback_cause = error.detail
            return "classic"
        self._fallback_cause = ""
        return "sface"

    def get_fallback_notice(self) -> str:
        return f"{FALLBACK_NOTICE} {self._fallback_cause}".rstrip()

    def get_downloader(self, name: str) -> BackgroundDownloader:
        """Return the model's downloader, which is idle until its files are first needed."""
        return self._downloaders.setdefault(name, BackgroundDownloader(self.load_card(name)))

    def get_download_progress(self, name: str) -> DownloadProgress | None:
        return self._downloaders[name].get_progress() if name in self._downloaders else None

    def retry_download(self, name: str) -> None:
        if name in self._downloaders:
            self._downloaders[name].retry_now()

    def stop_downloads(self) -> None:
        for downloader in list(self._downloaders.values()):
            downloader.stop()

    def _preload_model(self, name: str) -> None:
        # `load_model` raises the error again, if the model is needed.
        with _use_switch_interval(_PRELOAD_SWITCH_INTERVAL), suppress(FaceconeError):
            if self._settings.model_dir or self._is_installed(name):
                self._load_from_disk(name)

    def _is_installed(self, name: str) -> bool:
        files = list_weights_files(self.load_card(name))
        return all(find_local_file(file, self._settings.model_dir) for file in files)

    def _load_from_disk(self, name: str) -> None:
        settings = self._settings
        with self._load_lock:
            if name not in self._models:
                self._models[name] = load_model(
                    name,
                    settings.model_dir,
                    settings.precision,
                    accept_non_commercial=settings.accept_non_commercial,
                    device=settings.device,
                )

    def _download_weights(self, name: str, timeout: float) -> None:
        if self.downloads_in_background:
            self.get_downloader(name).wait_for_files(timeout)
            return
        if name in self._download_errors:  # a command tries once, however many galleries there are
            raise self._download_errors[name]
        try:
            for file in list_weights_files(self.load_card(name)):
                self._download_file(file)
        except DownloadError as error:
            self._download_errors[name] = error
            raise


@contextmanager
def _use_switch_interval(seconds: float) -> Iterator[None]:
    previous_seconds = sys.getswitchinterval()
    sys.setswitchinterval(seconds)
    try:
        yield
    finally:
        sys.setswitchinterval(previous_seconds)
