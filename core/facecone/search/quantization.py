"""Quantizes embeddings twice: to 8 bits per dimension for ranking, and to 2 bits for scanning."""

import hashlib
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Matrix, Vector
from facecone.sets.cone import Cone

type Records = NDArray[np.void]
type Codes = NDArray[np.uint8]

_SIGN_SEED = b"sketch"  # stored templates depend on this value
# The fast scan sums 8-bit table entries in 16 bits, which allows 256 codes of two dimensions.
_MAX_PROJECTION_DIM = 512
# The four Lloyd-Max cells of a normal variable have probabilities of about 2, 4, 4 and 2 twelfths.
_CELL_SIZES = np.array([2, 4, 4, 2])
_CELL_EDGES = (-0.967, 0.0, 0.967)
_QUANTILES = np.array([NormalDist().inv_cdf((i + 0.5) / 12) for i in range(12)], np.float32)


class ProductQuantizer:
    """A product quantizer for unit vectors. Its cells are fixed, so it needs no training."""

    def __init__(self, embedding_dim: int) -> None:
        self._projection_dim = min(-(-embedding_dim // 4) * 4, _MAX_PROJECTION_DIM)
        noise = np.frombuffer(hashlib.shake_128(_SIGN_SEED).digest(embedding_dim), np.int8)
        self._signs = np.where(noise < 0, -1, 1).astype(np.float32) * self._projection_dim**0.5
        code_size = self._projection_dim // 4
        self.record_dtype = np.dtype(
            [("scale", "<f4"), ("row", "i1", (embedding_dim,)), ("code", "u1", (code_size,))]
        )

    def project_embeddings(self, embeddings: Matrix) -> Matrix:
        """Pad or fold (n, embedding_dim) unit vectors to (n, projection_dim), at unit variance."""
        count, dim = embeddings.shape
        padded_embeddings = np.zeros((count, dim + -dim % self._projection_dim), np.float32)
        padded_embeddings[:, :dim] = embeddings * self._signs
        return np.asarray(padded_embeddings.reshape(count, -1, self._projection_dim).sum(axis=1))

    def encode_embeddings(self, embeddings: Matrix) -> Records:
        """Encode (n, embedding_dim) unit vectors as n records of `record_dtype`."""
        records = np.empty(len(embeddings), self.record_dtype)
        records["scale"] = np.maximum(np.abs(embeddings).max(axis=1), 1e-20) / 127
        records["row"] = np.rint(embeddings / records["scale"][:, None])
        projections = self.project_embeddings(embeddings)
        cells = np.stack([projections > edge for edge in _CELL_EDGES]).sum(axis=0, dtype=np.uint8)
        records["code"] = cells.reshape(len(records), -1, 4) @ np.array([1, 4, 16, 64], np.uint8)
        return records


def extract_sign_codes(codes: Codes) -> Codes:
    """Reduce 2-bit `codes` to 1 bit per dimension: the high bit, which is the sign."""
    bits = np.unpackbits(codes, axis=1, bitorder="little")
    # Each pair of bits is read as one integer, because `packbits` is slow on a strided array.
    return np.packbits(bits.view("<u2") > 0xFF, axis=1, bitorder="little")


def build_lookup_table(cone: Cone, bits_per_dim: int) -> Matrix:
    """Return the negated mean of `cone` in each cell, shape (n_nibbles, 16).

    `cone` is a function of projected embeddings. A row covers the 4 / `bits_per_dim` dimensions of
    one nibble of a code.
    """
    averaging = _build_cell_averaging(bits_per_dim)
    return -cone.compute_terms(_QUANTILES[:, None]).T.reshape(-1, len(averaging)) @ averaging


@cache
def _build_cell_averaging(bits_per_dim: int) -> Matrix:
    """Return each quantile's weight in each value of a nibble, shape (n_dims * n_quantiles, 16)."""
    quantile_cells = np.arange(4).repeat(_CELL_SIZES) >> (2 - bits_per_dim)
    nibble_cells = (np.arange(16) >> np.arange(0, 4, bits_per_dim)[:, None]) % 2**bits_per_dim
    is_in_cell = quantile_cells[:, None] == nibble_cells[:, None]
    weights = is_in_cell / is_in_cell.sum(axis=1, keepdims=True)
    return np.asarray(weights, np.float32).reshape(-1, 16)


def concatenate_records(batches: Sequence[Records]) -> Records:
    """Join `batches` as bytes, because NumPy copies structured arrays field by field."""
    return np.frombuffer(b"".join(batch.tobytes() for batch in batches), batches[0].dtype)


def score_records(records: Records, embedding: Vector) -> Vector:
    """Return the inner products of the records' 8-bit embeddings with `embedding`, shape (n,)."""
    return np.asarray(records["row"].astype(np.float32) @ embedding * records["scale"])


def decode_records(records: Records) -> Matrix:
    """Return the records' 8-bit embeddings as floats, shape (n, embedding_dim)."""
    embeddings: Matrix = records["row"].astype(np.float32)
    embeddings *= records["scale"][:, None]
    return embeddings
