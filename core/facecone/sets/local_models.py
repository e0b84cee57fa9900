"""The manifold-manifold distance (Wang, Shan, Chen and Gao, 2008)."""

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform
from sklearn.preprocessing import normalize

from facecone.errors import InvalidInputError
from facecone.sets.base import SetClassifier, check_positive, merge_by_class
from facecone.sets.subspaces import Doubles, Indices, Kernel, Subspaces

_EPSILON = 1e-9


class MMD(SetClassifier):
    """The manifold-manifold distance (Wang, Shan, Chen and Gao, 2008). A score is its negative.

    Each set is split into maximal linear patches. The distance between two patches is
    (1 - alpha) / cos(their means) + alpha / mean cos(their principal angles), and that between two
    sets is the minimum over their patches.

    Args:
        neighbor_count: The k of the k-nearest-neighbor graph that gives geodesic distances.
        max_nonlinearity: The maximum ratio of geodesic to Euclidean distance within a patch.
        dimensions: The maximum dimension of a patch's subspace.
        variation_weight: alpha, in [0, 1].

    Attributes:
        means_: The L2-normalized mean of each patch, shape (n_patches, n_features).
        references_: The subspace of each patch.
        class_starts_: The index of each class's first patch, shape (n_classes,).
    """

    def __init__(
        self,
        *,
        neighbor_count: int = 12,
        max_nonlinearity: float = 2.0,
        dimensions: int = 16,
        variation_weight: float = 0.5,
    ) -> None:
        self.neighbor_count = neighbor_count
        self.max_nonlinearity = max_nonlinearity
        self.dimensions = dimensions
        self.variation_weight = variation_weight

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_positive(
            neighbor_count=self.neighbor_count,
            max_nonlinearity=self.max_nonlinearity,
            dimensions=self.dimensions,
        )
        if not 0 <= self.variation_weight <= 1:
            detail = f"variation_weight must be in [0, 1], not {self.variation_weight}."
            raise InvalidInputError("bad_option", detail)
        class_patches = list(map(self._split_set, merge_by_class(sets, class_indices)))
        self.class_starts_ = np.cumsum([0, *map(len, class_patches[:-1])])
        self.means_, self.references_ = self._fit_models([*patches for patches in class_patches])

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        distances = np.stack([self._compute_patch_distances(rows) for rows in sets])
        return -np.minimum.reduceat(distances, self.class_starts_, axis=1)

    def _compute_patch_distances(self, probe: Doubles) -> Doubles:
        """Return each reference patch's distance to the nearest patch of `probe`."""
        means, subspaces = self._fit_models(self._split_set(probe))
        angle_count = self.references_.count_common_angles(int(subspaces.ranks.min()))
        cosines = np.stack(
            [means @ self.means_.T, subspaces.compare_all(self.references_, angle_count)]
        )
        weights = [1 - self.variation_weight, self.variation_weight]
        return np.asarray(np.tensordot(weights, 1 / cosines.clip(min=_EPSILON), 1).min(axis=0))

    def _split_set(self, rows: Doubles) -> list[Doubles]:
        patches = find_linear_patches(rows, self.neighbor_count, self.max_nonlinearity)
        return [rows[patch] for patch in patches]

    def _fit_models(self, patches: list[Doubles]) -> tuple[Doubles, Subspaces]:
        means = normalize(np.stack([rows.mean(axis=0) for rows in patches]))
        return means, Kernel().fit_subspaces(patches, self.dimensions)


def find_linear_patches(
    rows: Doubles, neighbor_count: int, max_nonlinearity: float
) -> list[list[int]]:
    """Partition the row indices. A patch grows from a seed through nearest neighbors, while the
    geodesic distance of each of its pairs is within `max_nonlinearity` times the Euclidean one."""
    # The graph has no edge where a weight is 0, so duplicate rows need a positive distance.
    distances = squareform(pdist(rows).clip(min=1e-6))
    neighbors = np.argsort(distances, axis=1, kind="stable")[:, 1 : neighbor_count + 1]
    graph = np.zeros_like(distances)
    np.put_along_axis(graph, neighbors, np.take_along_axis(distances, neighbors, 1), 1)
    is_linear = shortest_path(graph, directed=False) <= max_nonlinearity * distances
    is_unassigned, patches = np.ones(len(rows), bool), []
    while is_unassigned.any():
        patch = [int(is_unassigned.argmax())]
        is_unassigned[patch] = False
        # The loop also visits the members that it appends.
        for member in patch:
            for neighbor in neighbors[member].tolist():
                if is_unassigned[neighbor] and is_linear[neighbor, patch].all():
                    is_unassigned[neighbor] = False
                    patch.append(neighbor)
        patches.append(patch)
    return patches
