"""Provides a model's weights files, and retries the downloads that fail transiently."""

import logging
from pathlib import Path

lazy from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from facecone.faces.download_errors import DownloadError
from facecone.faces.model_card import WeightsFile
from facecone.faces.weights_download import DownloadProgress, ProgressCallback, download_file
from facecone.faces.weights_storage import find_local_file, verify_file

__all__ = ["DownloadError", "DownloadProgress", "download_file", "find_local_file"]

log = logging.getLogger(__name__)

MAX_ATTEMPTS = 6
MAX_BACKOFF_SECONDS = 60
MAX_FOREGROUND_DELAY_SECONDS = 300
"""`fetch_weights` raises instead of sleeping if Retry-After exceeds this."""


def fetch_weights(
    weights: WeightsFile, model_directory: Path | None, on_progress: ProgressCallback | None = None
) -> Path:
    """Return the path of the verified file. With a `model_directory`, nothing is downloaded."""
    if model_directory:
        return verify_file(weights, model_directory / weights.file)
    retrying = Retrying(
        retry=retry_if_exception(_is_retryable),
        wait=compute_retry_delay,
        stop=stop_after_attempt(MAX_ATTEMPTS),
        before_sleep=_log_retry,
        reraise=True,
    )
    return retrying(download_file, weights, on_progress)


def compute_retry_delay(state: RetryCallState) -> float:
    """Return the exponential backoff in seconds, or the response's Retry-After if it is longer."""
    error = state.outcome and state.outcome.exception()
    backoff = min(1 << (state.attempt_number - 1), MAX_BACKOFF_SECONDS)
    return max(backoff, error.retry_after if isinstance(error, DownloadError) else 0)


def _is_retryable(error: BaseException) -> bool:
    if not isinstance(error, DownloadError):
        return False
    return error.is_transient and error.retry_after <= MAX_FOREGROUND_DELAY_SECONDS


def _log_retry(state: RetryCallState) -> None:
    error = state.outcome and state.outcome.exception()
    log.warning("%s Retrying in %.0f s.", error, state.upcoming_sleep)
