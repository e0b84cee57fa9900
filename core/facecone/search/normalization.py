"""Centers, normalizes and weights raw embeddings according to a calibration."""

import numpy as np

from facecone.arrays import FaceSet, Matrix, Vector, normalize_l2
from facecone.search.calibration import Calibration
from facecone.search.pooling import UNRECOGNIZABLE_WEIGHT, WeightedEmbeddings

FULL_WEIGHT_QUALITY = 0.25
"""Below this quality, a face's weight decreases quadratically, whatever its embedding's norm."""
MIN_NORM_RATIO = 0.2
"""A set with a lower ratio of two norms mixes scales, so its relative norms are ignored."""


class EmbeddingNormalizer:
    """Subtracts from each embedding the mean of its norm bin, and the nuisance directions."""

    def __init__(self, calibration: Calibration) -> None:
        norm_bins, directions = calibration.grades, calibration.common_directions
        self._bin_norms = np.array([norm_bin.length for norm_bin in norm_bins])
        self._bin_weights = np.array([norm_bin.weight for norm_bin in norm_bins], np.float32)
        self._bin_centers = np.array([norm_bin.centre for norm_bin in norm_bins], np.float32)
        self._default_norm = calibration.usual_length
        self._norm_exponent = calibration.norm_exponent
        self._max_reference_norm = norm_bins[0].length if len(norm_bins) > 1 else np.inf
        self._directions = np.array(directions, np.float32).reshape(-1, calibration.embedding_dim)
        regions = calibration.unrecognizable
        self._centroids = np.array(regions.centroids if regions else (), np.float32)
        self._bin_thresholds = np.array(regions.thresholds if regions else (), np.float32)

    def __call__(self, *sets: FaceSet) -> WeightedEmbeddings:
        """Normalize the faces of `sets`, concatenated in order.

        A face near a centroid of unrecognizable faces gets `UNRECOGNIZABLE_WEIGHT`.
        """
        embeddings = np.concatenate([faces.vectors for faces in sets])
        quality = np.concatenate([faces.quality for faces in sets], dtype=np.float32)
        quality_weights = np.fmin(quality / FULL_WEIGHT_QUALITY, 1).clip(min=0.1) ** 2  # 1 for NaN
        memberships = self.compute_bin_memberships(embeddings)
        centered_embeddings = normalize_l2(embeddings) - memberships @ self._bin_centers
        centered_embeddings -= centered_embeddings @ self._directions.T @ self._directions
        weights = memberships @ self._bin_weights * quality_weights
        ratios = _compute_norm_ratios(embeddings, list(map(len, sets)), self._max_reference_norm)
        weights *= ratios**self._norm_exponent
        unit_embeddings = normalize_l2(centered_embeddings)
        if len(self._centroids):
            similarities = (unit_embeddings @ self._centroids.T).max(axis=1)
            weights[similarities > memberships @ self._bin_thresholds] = UNRECOGNIZABLE_WEIGHT
        return WeightedEmbeddings(unit_embeddings, weights)

    def compute_bin_memberships(self, embeddings: Matrix) -> Matrix:
        """Return the linear interpolation weights of raw `embeddings`, shape (n_faces, n_bins)."""
        norms = np.sqrt(np.vecdot(embeddings, embeddings))
        in_range = (norms > self._bin_norms[0] / 3) & (norms < self._bin_norms[-1] * 2)
        bins = np.arange(len(self._bin_norms))
        positions = np.interp(np.where(in_range, norms, self._default_norm), self._bin_norms, bins)
        return np.asarray(np.maximum(1 - np.abs(positions[:, None] - bins), 0, dtype=np.float32))


def _compute_norm_ratios(embeddings: Matrix, set_sizes: list[int], max_norm: float) -> Vector:
    """Return each embedding's norm relative to the highest in its set, shape (n_faces,).

    Norms above `max_norm` count as `max_norm`.
    """
    norms = np.sqrt(np.vecdot(embeddings, embeddings)).clip(1e-20, max_norm)
    starts = np.cumsum(set_sizes) - set_sizes
    ratios = norms / np.repeat(np.maximum.reduceat(norms, starts), set_sizes)
    is_mixed = np.minimum.reduceat(ratios, starts) < MIN_NORM_RATIO
    return np.where(np.repeat(is_mixed, set_sizes), 1, ratios)
