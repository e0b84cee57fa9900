"""Downloads a weights file from the Hugging Face hub into the cache.

It uses the hub client's session, URLs, token and settings, but not `hf_hub_download`: that
discards a partial file, reports progress in steps of 10 MB, and has no option to omit telemetry.
"""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

lazy import httpx2
lazy from filelock import FileLock
lazy from huggingface_hub import constants, get_session, get_token, hf_hub_url
lazy from huggingface_hub.errors import HFValidationError, OfflineModeIsEnabled

from facecone.faces.download_errors import build_error, build_status_error
from facecone.faces.model_card import WeightsFile
from facecone.faces.weights_storage import find_local_file, get_cache_path
from facecone.inference.compiled_cache import compute_digest


@dataclass(frozen=True)
class DownloadProgress:
    """How much of `file` is on disk. `total_bytes` is None until the hub has reported it."""

    file: str
    downloaded_bytes: int = 0
    total_bytes: int | None = None


type ProgressCallback = Callable[[DownloadProgress], None]


def download_file(weights: WeightsFile, on_progress: ProgressCallback | None = None) -> Path:
    """Return the cached file, or make one attempt to download it, resuming a partial file."""
    if cached_path := find_local_file(weights, None):
        return cached_path
    if weights.repository is None:
        raise build_error(weights, "its model card has no repository", "Add one")
    path = get_cache_path(weights)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not find_local_file(weights, None):  # another process may have held the lock
                _transfer_file(weights, weights.repository, path, on_progress)
    except OfflineModeIsEnabled as error:
        raise build_error(weights, "HF_HUB_OFFLINE is set", "Unset it") from error
    except HFValidationError as error:
        raise build_error(weights, str(error), "Correct the model card") from error
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        cause = f"no connection to the hub ({type(error).__name__}: {error})"
        raise build_error(weights, cause, "Check the network and HTTPS_PROXY") from error
    except (httpx2.TimeoutException, httpx2.NetworkError, httpx2.RemoteProtocolError) as error:
        cause = f"the transfer was interrupted ({type(error).__name__})"
        raise build_error(weights, cause, "Retry to resume it", is_transient=True) from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise build_error(weights, type(error).__name__, "Check HF_ENDPOINT") from error
    except OSError as error:
        cause = f"{path.parent} cannot be written ({error.strerror})"
        raise build_error(weights, cause, "Set HF_HOME to a writable directory") from error
    return path


def _transfer_file(
    weights: WeightsFile, repository: str, path: Path, on_progress: ProgressCallback | None
) -> None:
    partial_path = path.with_suffix(".partial")
    partial_path.touch()
    offset = partial_path.stat().st_size
    url = hf_hub_url(repository, weights.repository_path)
    with closing(_open_response(url, offset)) as response:
        if response.is_success:
            offset = offset if response.status_code == 206 else 0
            content_length = response.headers.get("Content-Length")
            total_bytes = offset + int(content_length) if content_length else None
            with partial_path.open("ab" if offset else "wb") as file:
                for chunk in response.iter_bytes():
                    file.write(chunk)
                    file.flush()
                    if on_progress:
                        on_progress(DownloadProgress(weights.file, file.tell(), total_bytes))
        elif response.status_code != 416:  # 416: the partial file has no bytes missing
            raise build_status_error(weights, response)
    if (digest := compute_digest(partial_path)) != weights.sha256.lower():
        partial_path.unlink()
        cause = f"its SHA-256 is {digest}, not {weights.sha256}"
        # After a resumed transfer, the corrupt bytes may have been those already on disk.
        raise build_error(weights, cause, "Check HF_ENDPOINT and any proxy", offset > 0)
    partial_path.replace(path)


def _open_response(url: str, offset: int) -> httpx2.Response:
    """GET `url` from byte `offset`. The user's token is sent only after a 401 response."""
    session = get_session()
    headers = {"User-Agent": "facecone", "Accept-Encoding": "identity"}
    timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
    request = session.build_request("GET", url, headers=headers, timeout=timeout)
    if offset:
        request.headers["Range"] = f"bytes={offset}-"
    response = session.send(request, stream=True)
    if response.status_code == 401 and (token := get_token()):
        response.close()
        request.headers["Authorization"] = f"Bearer {token}"
        response = session.send(request, stream=True)
    return response
