"""Downloads a model's weights in a background thread, so that a server can listen meanwhile."""

import logging
import threading
import time

lazy from tenacity import RetryCallState, Retrying, stop_when_event_set

from facecone.errors import UnavailableError
from facecone.faces import ModelCard
from facecone.faces.model import list_weights_files
from facecone.faces.weights import (
    DownloadError,
    DownloadProgress,
    compute_retry_delay,
    download_file,
    find_local_file,
)

log = logging.getLogger(__name__)

WAIT_TIMEOUT = 60.0
"""Seconds for which a request waits for the download."""
LOG_INTERVAL = 2.0


class ModelDownloadingError(UnavailableError):
    """The download is in progress, or is being retried after a transient error."""

    def __init__(self, progress: DownloadProgress, last_error: DownloadError | None) -> None:
        detail = f"{_format_progress(progress)}."
        if last_error:
            detail += f" The last attempt failed and will be retried: {last_error}"
        super().__init__("model_downloading", detail)
        self.progress = progress


class BackgroundDownloader:
    """Starts when the weights are first needed, and retries until it has them or is stopped."""

    def __init__(self, card: ModelCard) -> None:
        self._files = list_weights_files(card)
        self._progress = DownloadProgress(self._files[0].file)
        self._error: DownloadError | None = None
        self._is_started = self._is_complete = False
        self._next_log_time = 0.0
        self._condition = threading.Condition()
        self._stopping = threading.Event()

    def wait_for_files(self, timeout: float) -> None:
        """Raise a permanent `DownloadError` at once, or a pending one after `timeout` seconds."""
        with self._condition:
            if not self._is_started:
                self._is_started = True
                self._is_complete = all(find_local_file(file, None) for file in self._files)
                if not self._is_complete:
                    # A daemon, so that a stalled connection does not delay the process's exit.
                    threading.Thread(
                        target=self._download_with_retries, name="model download", daemon=True
                    ).start()
            self._condition.wait_for(
                lambda: self._is_complete or self._has_failed() or self._stopping.is_set(), timeout
            )
            if self._is_complete:
                return
            if self._error and self._has_failed():
                raise DownloadError(self._error.code, self._error.detail)
            raise self.build_pending_error()

    def get_progress(self) -> DownloadProgress | None:
        """Return None unless a download has started and is incomplete."""
        with self._condition:
            return self._progress if self._is_started and not self._is_complete else None

    def get_last_error(self) -> DownloadError | None:
        """Return the error of the last attempt, until another attempt receives data."""
        return self._error

    def retry_now(self) -> None:
        """End the backoff after a permanent error, whose cause the user may have fixed."""
        with self._condition:
            if self._has_failed():
                self._error = None
                self._condition.notify_all()

    def build_pending_error(self) -> ModelDownloadingError:
        return ModelDownloadingError(self._progress, self._error)

    def stop(self) -> None:
        with self._condition:
            self._stopping.set()
            self._condition.notify_all()

    def _has_failed(self) -> bool:
        return self._error is not None and not self._error.is_transient

    def _download_with_retries(self) -> None:
        retrying = Retrying(
            wait=compute_retry_delay,
            sleep=self._sleep,
            stop=stop_when_event_set(self._stopping),
            before_sleep=self._record_failure,
            retry_error_callback=lambda _: None,
        )
        retrying(self._download_files)

    def _sleep(self, seconds: float) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self._stopping.is_set() or not self._error, seconds)

    def _download_files(self) -> None:
        for file in self._files:
            if self._stopping.is_set():
                return
            download_file(file, self._record_progress)
        log.info("The model download is complete")
        with self._condition:
            self._is_complete, self._error = True, None
            self._condition.notify_all()

    def _record_progress(self, progress: DownloadProgress) -> None:
        with self._condition:
            self._progress, self._error = progress, None
        if time.monotonic() >= self._next_log_time:
            self._next_log_time = time.monotonic() + LOG_INTERVAL
            log.info("%s", _format_progress(progress))

    def _record_failure(self, state: RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        if not isinstance(error, DownloadError):
            log.error("The model download failed unexpectedly", exc_info=error)
            error = DownloadError("model_unavailable", "The model download failed: see the log.")
        if str(error) != str(self._error):  # an outage is logged once
            log.warning("%s Retrying in %.0f s.", error, state.upcoming_sleep)
        with self._condition:
            self._error = error
            self._condition.notify_all()


def _format_progress(progress: DownloadProgress) -> str:
    total = f" of {progress.total_bytes / 1e6:.1f}" if progress.total_bytes else ""
    return f"Downloading {progress.file}: {progress.downloaded_bytes / 1e6:.1f}{total} MB"
