"""Validates the embeddings that a caller supplies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facecone.arrays import FaceSet
from facecone.errors import InvalidInputError

_MAX_MAGNITUDE = 1e12


def parse_vectors(
    vectors: ArrayLike, embedding_dim: int, quality: Sequence[float] | None = None
) -> FaceSet:
    """Convert `vectors`, of shape (n, embedding_dim), to faces, by default of unknown quality.

    Raises:
        InvalidInputError: `wrong_width`, or `bad_vector` for any other shape or content error.
    """
    detail = f"vectors must be a numeric array of shape (n, {embedding_dim}), with n >= 1."
    try:
        rows = np.array(vectors, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidInputError("bad_vector", detail) from error
    if rows.ndim != 2 or not rows.size:
        raise InvalidInputError("bad_vector", detail)
    if rows.shape[1] != embedding_dim:
        detail = f"vectors have {rows.shape[1]} columns; the model requires {embedding_dim}."
        raise InvalidInputError("wrong_width", detail)
    peaks = np.abs(rows).max(axis=1)
    if not all(1 / _MAX_MAGNITUDE <= peak <= _MAX_MAGNITUDE for peak in peaks.tolist()):
        _rescale_extreme_rows(rows, peaks)
    if quality is None:
        return FaceSet(rows.astype(np.float32), np.full(len(rows), np.nan, np.float32))
    if len(quality) != len(rows):
        detail = f"quality has {len(quality)} values, but there are {len(rows)} vectors."
        raise InvalidInputError("bad_vector", detail)
    return FaceSet(rows.astype(np.float32), np.array(quality, np.float32))


def validate_face_set(faces: FaceSet, embedding_dim: int, label: str = "The face set") -> None:
    """Raise `no_face` or `wrong_width`, with a message that starts with `label`."""
    if not len(faces):
        raise InvalidInputError("no_face", f"{label} is empty.")
    if (actual_dim := faces.vectors.shape[1]) != embedding_dim:
        detail = f"{label} has {actual_dim} columns; the model requires {embedding_dim}."
        raise InvalidInputError("wrong_width", detail)


def _rescale_extreme_rows(rows: NDArray[np.float64], peaks: NDArray[np.float64]) -> None:
    """Reject non-finite and zero rows, and normalize those of extreme magnitude in place."""
    for mask, problem in (~np.isfinite(peaks), "contains NaN or infinity"), (peaks == 0, "is zero"):
        if mask.any():
            raise InvalidInputError("bad_vector", f"The vector at index {mask.argmax()} {problem}.")
    # Their squares are outside the range of float32, and only their direction is informative.
    is_extreme = (peaks > _MAX_MAGNITUDE) | (peaks < 1 / _MAX_MAGNITUDE)
    rows[is_extreme] /= peaks[is_extreme, None]
    rows[is_extreme] /= np.linalg.norm(rows[is_extreme], axis=1, keepdims=True)
