"""Random manifold forests (Bonde et al., section 4), without scikit-learn, for the reranker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facecone.sets.subspaces import Doubles, Indices, Kernel, KernelName, Space, Subspaces
from facecone.sets.trees import Tree, find_leaf, fit_tree

KERNEL_PARAMETERS: dict[KernelName, list[float]] = {
    "gaussian": np.linspace(0.5, 1.4, 10).tolist(),
    "polynomial": [1, 2, 3, 4, 5],
    "fractional": np.linspace(0.5, 0.95, 10).tolist(),
}
"""The parameter grids of the paper's section 5.3."""
MAX_REFERENCE_ROWS = 64
ANGLE_COUNT = 1
"""A mean over all angles depends on a set's size, and probes are larger than training subsets."""
INVERSE_TEMPERATURE = 4.0
TIE_BREAK_WEIGHT = 1e-3


def sample_kernels(count: int, rng: np.random.Generator) -> list[Space]:
    """Cycle through the kernel types, and draw each parameter from `KERNEL_PARAMETERS`."""
    names = (list(KERNEL_PARAMETERS) * count)[:count]
    return [Kernel(name, float(rng.choice(KERNEL_PARAMETERS[name]))) for name in names]


@dataclass(frozen=True)
class ForestParameters:
    """The hyperparameters of `fit_forest`: the parameters of `ManifoldForest` with these names."""

    tree_count: int
    dimensions: int
    sample_count: int
    sample_size: int
    reference_count: int = 1
    random_subspaces: bool = False
    random_thresholds: bool = True


@dataclass(frozen=True, eq=False)
class Forest:
    """A fitted forest. Its features are a set's similarities to the reference subspaces."""

    views: list[tuple[Space, Subspaces]]
    """Pairs of a space and one reference subspace per class in that space."""
    trees: list[Tree]
    dimensions: int

    def score_sets(self, sets: Sequence[Doubles]) -> Doubles:
        """Return vote fractions, shape (n_sets, n_classes). The mean similarity breaks ties."""
        similarities = [
            space.fit_subspaces(sets, self.dimensions).compare_all(references, ANGLE_COUNT)
            for space, references in self.views
        ]
        votes = [
            np.mean([find_leaf(tree, features) for tree in self.trees], axis=0)
            for features in _compute_features(similarities)
        ]
        return np.asarray(np.array(votes) + TIE_BREAK_WEIGHT * np.mean(similarities, axis=0))


def fit_forest(
    class_sets: Sequence[Doubles],
    spaces: Sequence[Space],
    params: ForestParameters,
    rng: np.random.Generator,
) -> Forest:
    """Fit a forest to random subsets of `class_sets`, which holds one set per class."""
    labels = np.arange(len(class_sets)).repeat(params.sample_count)
    sizes = [min(params.sample_size, max(len(rows) // 2, 1)) for rows in class_sets]
    draws = [(i, rng.permutation(len(class_sets[i]))[: sizes[i]]) for i in labels.tolist()]
    sample_sets = [class_sets[label][indices] for label, indices in draws]
    basis_rng = rng if params.random_subspaces else None

    views, similarities = [], []
    for space in spaces:
        samples = space.fit_subspaces(sample_sets, params.dimensions)
        for _ in range(params.reference_count):
            selections = [_sample_reference(len(rows), params, rng) for rows in class_sets]
            sets = [rows[indices] for rows, indices in zip(class_sets, selections, strict=True)]
            references = space.fit_subspaces(sets, params.dimensions, basis_rng)
            # As for a probe, a sample's rows must not be in its own class's reference.
            sets = [class_sets[i][_exclude_rows(selections[i], indices)] for i, indices in draws]
            own_references = space.fit_subspaces(sets, params.dimensions, basis_rng)
            own_scores = samples.compare_paired(own_references, ANGLE_COUNT)
            similarities.append(samples.compare_all(references, ANGLE_COUNT))
            similarities[-1][np.arange(len(labels)), labels] = own_scores
            views.append((space, references))

    features = _compute_features(similarities)
    trees = [
        fit_tree(features, labels, rng, params.random_thresholds) for _ in range(params.tree_count)
    ]
    return Forest(views, trees, params.dimensions)


def _sample_reference(count: int, params: ForestParameters, rng: np.random.Generator) -> Indices:
    """Draw from `count` rows. Multiple references must differ, so each omits an eighth."""
    size = count if params.reference_count == 1 else count - count // 8
    return rng.permutation(count)[: min(size, MAX_REFERENCE_ROWS)]


def _exclude_rows(reference: Indices, sample: Indices) -> Indices:
    remaining_rows = reference[(reference[:, None] != sample).all(axis=1)]
    return remaining_rows if len(remaining_rows) else reference


def _compute_features(similarities: Sequence[Doubles]) -> Doubles:
    """Map n_views arrays (n_sets, n_classes) to softmax features (n_sets, n_views * n_classes).

    The softmax over classes removes a common offset: a dark set is far from every reference.
    """
    scores = np.stack(similarities, axis=1)
    offsets = scores - scores.max(axis=2, keepdims=True)
    deviations = np.maximum(scores.std(axis=2, keepdims=True), 1e-6)
    exp_scores = np.exp(INVERSE_TEMPERATURE * offsets / deviations)
    return np.asarray(exp_scores / exp_scores.sum(axis=2, keepdims=True)).reshape(len(scores), -1)
