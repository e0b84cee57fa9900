"""Locates weights files on disk, and verifies their SHA-256."""

from contextlib import suppress
from pathlib import Path

lazy from huggingface_hub import constants, try_to_load_from_cache
lazy from huggingface_hub.errors import HFValidationError

from facecone.errors import UnavailableError
from facecone.faces.model_card import WeightsFile
from facecone.inference.compiled_cache import compute_digest


def find_local_file(weights: WeightsFile, model_directory: Path | None) -> Path | None:
    """Return the verified file in `model_directory`, or without one in the cache; else None."""
    path = model_directory / weights.file if model_directory else get_cache_path(weights)
    with suppress(UnavailableError):
        return verify_file(weights, path)
    # The hub's own cache comes second, because its client is slow to import.
    if weights.repository and not model_directory:
        with suppress(HFValidationError, UnavailableError):
            hub_path = try_to_load_from_cache(weights.repository, weights.repository_path)
            if isinstance(hub_path, str):
                return verify_file(weights, Path(hub_path))
    return None


def get_cache_path(weights: WeightsFile) -> Path:
    cache_directory = Path(constants.HF_ASSETS_CACHE, "facecone", "weights")
    return cache_directory / weights.sha256.lower() / Path(weights.file).name


def verify_file(weights: WeightsFile, path: Path) -> Path:
    """Return `path` if it has the SHA-256 of `weights`; else raise `UnavailableError`."""
    try:
        digest = compute_digest(path)
    except OSError as error:
        cause = f"{path} cannot be read ({error.strerror})"
    else:
        if digest == weights.sha256.lower():
            return path
        cause = f"{path} has the SHA-256 {digest}, not {weights.sha256}"
    remedy = f"Put {weights.file} in FACECONE_MODEL_DIR; `facecone models download NAME` does so"
    raise UnavailableError("model_unavailable", f"{cause}. {remedy}.")
