"""Download errors, each with its cause, its remedy and whether to retry."""

import time
from email.utils import parsedate_to_datetime

lazy import httpx2

from facecone.errors import UnavailableError
from facecone.faces.model_card import WeightsFile

_STATUS_REMEDIES = {
    401: "Set HF_TOKEN to a token that can read the repository",
    403: "Check that no proxy or firewall blocks the hub, and that the repository is not gated",
    404: "Check HF_ENDPOINT, and the repository and file in the model card",
}


class DownloadError(UnavailableError):
    """A failed download. `is_transient` means that the hub is reachable, and a retry may work."""

    is_transient = False
    retry_after = 0.0
    """The response's Retry-After, in seconds."""


def build_error(
    weights: WeightsFile, cause: str, remedy: str, is_transient: bool = False
) -> DownloadError:
    """Return an error whose message names the file, `cause`, `remedy` and the offline setup."""
    source = f" from the repository {weights.repository}" if weights.repository else ""
    error = DownloadError(
        "model_unavailable",
        f"{weights.file} could not be downloaded{source}: {cause}. {remedy}; or run `facecone "
        "models download NAME --output-directory DIR` on another machine, and set "
        "FACECONE_MODEL_DIR to a copy of DIR.",
    )
    error.is_transient = is_transient
    return error


def build_status_error(weights: WeightsFile, response: httpx2.Response) -> DownloadError:
    """Return the error for a `response` with an HTTP error status."""
    status = response.status_code
    is_transient = status in (408, 429) or status >= 500
    retry_after = _parse_retry_after(response.headers.get("Retry-After", ""))
    cause = f"HTTP {status} {response.reason_phrase}"
    if retry_after:
        cause += f" (Retry-After: {retry_after:.0f} s)"
    remedy = "Retry later" if is_transient else _STATUS_REMEDIES.get(status, "Check HF_ENDPOINT")
    error = build_error(weights, cause, remedy, is_transient)
    error.retry_after = retry_after
    return error


def _parse_retry_after(value: str) -> float:
    """Convert seconds or an HTTP date to a delay of at most a day; 0 if `value` is neither."""
    now = time.time()
    try:
        delay = int(value) if value.isdecimal() else parsedate_to_datetime(value).timestamp() - now
    except ValueError:
        return 0
    return min(max(delay, 0), 24 * 3600)
