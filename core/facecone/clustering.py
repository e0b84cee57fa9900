"""Incremental average-linkage clustering of tracks by person.

The mean cosine similarity between two clusters' tracks is the dot product of the clusters' mean
vectors. Average linkage is reducible: a union is never closer to a third cluster than the closer
of its parts. So new tracks can only affect the clusters near them, and the others are skipped.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array

from facecone.arrays import Matrix, Vector
from facecone.search.calibration import Calibration

Indices = NDArray[np.int64]

UNASSIGNED = -1
"""The label of a track that is not yet in a cluster."""
LINK_FPIR = 0.1
"""The fraction of tracks that may reach the link threshold with some other person's track."""
_TRACK_BATCH_SIZE, _CLUSTER_BATCH_SIZE = 512, 4096
"""The numbers of new tracks and of clusters in one matrix product."""
_NEIGHBOR_COUNT = 4
"""The number of nearest clusters that one new track can affect."""


@dataclass(frozen=True, eq=False)
class TimeSpans:
    """Each track's scan or camera id, and its closed time interval. Shapes are (n_tracks,)."""

    source: Indices
    start: NDArray[np.float64]
    end: NDArray[np.float64]

    def find_cooccurring_pairs(self) -> Indices:
        """Return the indices of all tracks that overlap in one source, shape (2, n_pairs)."""
        # Complex numbers sort by their real part first.
        starts, ends = self.source + 1j * self.start, self.source + 1j * self.end
        order = np.argsort(starts)
        positions = np.arange(len(order))
        counts = np.searchsorted(starts[order], ends[order], side="right") - positions - 1
        left = np.repeat(positions, counts)
        offsets = np.arange(len(left)) - np.repeat(counts.cumsum() - counts, counts) + 1
        return order[np.stack([left, left + offsets])]


@dataclass(frozen=True, eq=False)
class ClusteringInput:
    """The tracks to cluster. Shapes are (n_tracks,) unless stated."""

    means: Matrix
    """Centered, L2-normalized mean embeddings, shape (n_tracks, embedding_dim)."""
    total_weights: Vector
    spans: TimeSpans
    labels: Indices
    """The current cluster, as any non-negative integer, or `UNASSIGNED`."""
    is_frozen: NDArray[np.bool_]
    """Whether the track's cluster may gain new tracks, but not merge with existing clusters."""


def cluster_tracks(tracks: ClusteringInput, calibration: Calibration) -> Indices:
    """Return cluster labels, shape (n_tracks,). Clusters grow and merge, but never split."""
    if UNASSIGNED not in tracks.labels:
        return tracks.labels
    clusters = _ClusterTable(tracks, calibration)
    for start in range(clusters.existing_count, len(clusters.sizes), _TRACK_BATCH_SIZE):
        clusters.link_batch(start, min(start + _TRACK_BATCH_SIZE, len(clusters.sizes)))
    return clusters.parents[clusters.track_rows]


def compute_link_threshold(calibration: Calibration, cluster_count: int) -> float:
    """Return the mean cosine similarity at which two of `cluster_count` clusters merge."""
    return calibration.compute_threshold(LINK_FPIR, cluster_count, 1) + calibration.mean_handicap


class _ClusterTable:
    """One row per existing cluster, then one per unassigned track. A merged row has size 0."""

    def __init__(self, tracks: ClusteringInput, calibration: Calibration) -> None:
        is_new = tracks.labels == UNASSIGNED
        track_indices = np.arange(len(is_new))
        labels = np.where(is_new, tracks.labels.max(initial=0) + 1 + track_indices, tracks.labels)
        _, self.track_rows, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.existing_count = len(sizes) - int(is_new.sum())
        self.parents = np.arange(len(sizes))
        self.is_frozen = np.bincount(self.track_rows, tracks.is_frozen) > 0
        self.cannot_link_pairs = self.track_rows[tracks.spans.find_cooccurring_pairs()]
        self.sizes = sizes.astype(np.float32)
        factors = _compute_quality_factors(tracks.total_weights, calibration)
        self.means: Matrix = coo_array((factors, (self.track_rows, track_indices))) @ tracks.means
        self.means /= self.sizes[:, None]
        self.calibration = calibration

    def link_batch(self, start: int, stop: int) -> None:
        """Merge the new tracks in rows `start:stop` with each other and with earlier rows."""
        earlier_rows = np.flatnonzero(self.sizes[:start])
        threshold = compute_link_threshold(self.calibration, len(earlier_rows) + stop - start)
        neighbors = self._find_neighbors(self.means[start:stop], earlier_rows, threshold)
        rows = np.concatenate([neighbors, np.arange(start, stop)])
        linkage = self._compute_linkage(rows)
        for target, source in _find_merges(linkage, self.sizes[rows], threshold):
            self._merge_rows(rows[target], rows[source])
        while not np.array_equal(grandparents := self.parents[self.parents], self.parents):
            self.parents = grandparents

    def _find_neighbors(self, queries: Matrix, rows: Indices, threshold: float) -> Indices:
        """Return the `rows` that reach `threshold` with a query; if many, only the nearest."""
        neighbors = rows[:0]
        for start in range(0, len(rows), _CLUSTER_BATCH_SIZE):
            batch = rows[start : start + _CLUSTER_BATCH_SIZE]
            is_linkable = (queries @ self.means[batch].T).max(axis=0) >= threshold
            neighbors = np.append(neighbors, batch[is_linkable])
            if len(neighbors) > _NEIGHBOR_COUNT * _TRACK_BATCH_SIZE:
                order = np.argpartition(queries @ self.means[neighbors].T, -_NEIGHBOR_COUNT)
                neighbors = neighbors[np.unique(order[:, -_NEIGHBOR_COUNT:])]
        return neighbors

    def _compute_linkage(self, rows: Indices) -> Matrix:
        """Return the mean similarities, shape (n_rows, n_rows); -inf where a merge is forbidden."""
        means = self.means[rows]
        linkage = means @ means.T
        positions = np.full(len(self.parents), -1)
        positions[rows] = np.arange(len(rows))
        pairs = positions[self.parents[self.cannot_link_pairs]]
        left, right = pairs[:, (pairs >= 0).all(axis=0)]
        linkage[left, right] = linkage[right, left] = -np.inf
        is_frozen, is_existing = self.is_frozen[rows], rows < self.existing_count
        linkage[np.ix_(is_frozen, is_existing)] = linkage[np.ix_(is_existing, is_frozen)] = -np.inf
        np.fill_diagonal(linkage, -np.inf)
        return linkage

    def _merge_rows(self, target: int, source: int) -> None:
        self.sizes[target] += self.sizes[source]
        fraction = self.sizes[source] / self.sizes[target]
        self.means[target] += fraction * (self.means[source] - self.means[target])
        self.sizes[source], self.parents[source] = 0, target


def _find_merges(linkage: Matrix, sizes: Vector, threshold: float) -> Iterator[tuple[int, int]]:
    """Yield (target, source) pairs by the nearest-neighbor chain algorithm, in place."""
    seeds = np.flatnonzero(linkage.max(axis=1) >= threshold).tolist()
    chain: list[int] = []
    while chain or seeds:
        chain = chain or [seeds.pop()]
        similarities = linkage[chain[-1]]
        nearest_row = int(similarities.argmax())
        if similarities[nearest_row] < threshold:
            chain.pop()
        elif len(chain) == 1 or similarities[nearest_row] > similarities[chain[-2]]:
            chain.append(nearest_row)
        else:
            target, source = sorted([chain.pop(), chain.pop()])
            size = sizes[target] + sizes[source]
            new_row = (sizes[target] * linkage[target] + sizes[source] * linkage[source]) / size
            linkage[target] = linkage[:, target] = new_row
            linkage[source] = linkage[:, source] = -np.inf
            sizes[target] = size
            seeds.append(target)
            yield target, source


def _compute_quality_factors(weights: Vector, calibration: Calibration) -> Vector:
    """Return each track's factor. Poor faces resemble each other, so a link is scaled by both."""
    factors = np.ones(len(weights), np.float32)
    is_weak = weights < calibration.good_evidence
    factors[is_weak] = list(map(calibration.compute_quality_factor, weights[is_weak].tolist()))
    factors[weights < calibration.least_evidence] = 0
    return factors
