"""Randomized decision trees that split by information gain."""

import math
from dataclasses import dataclass

import numpy as np

from facecone.sets.subspaces import Doubles, Indices

_MIN_GAP = 1e-9
"""Feature values that differ by no more than this count as equal."""


@dataclass(frozen=True, eq=False)
class SplitNode:
    """The test of Bonde et al., equation 6. `feature` identifies a space and a reference set."""

    feature: int
    threshold: float
    below: Tree
    above: Tree


type Tree = SplitNode | Doubles
"""A leaf is the class distribution of its training samples, shape (n_classes,)."""


def find_leaf(tree: Tree, features: Doubles) -> Doubles:
    """Return the leaf of one sample, whose `features` have shape (n_features,)."""
    while isinstance(tree, SplitNode):
        tree = tree.below if features[tree.feature] < tree.threshold else tree.above
    return tree


def fit_tree(
    features: Doubles, labels: Indices, rng: np.random.Generator, random_thresholds: bool
) -> Tree:
    """Split until each leaf is pure or has identical samples.

    `features` has shape (n_samples, n_features), and `labels` (n_samples,).
    """
    one_hot = np.eye(labels.max() + 1, dtype=np.intp)[labels]
    n = np.arange(len(features) + 1)
    n_log_n = n * np.log(np.maximum(n, 1))
    max_features = math.ceil(math.sqrt(features.shape[1]))
    propose_splits = _sample_splits if random_thresholds else _enumerate_splits

    def compute_entropy(counts: Indices) -> Doubles:
        """Return the Shannon entropy of class `counts`, multiplied by their sum."""
        return np.asarray(n_log_n[counts.sum(axis=-1)] - n_log_n[counts].sum(axis=-1))

    def build_node(rows: Indices) -> Tree:
        targets = one_hot[rows]
        counts = targets.sum(axis=0)
        if counts.max() == len(rows) or not len(columns := _find_varying_columns(features[rows])):
            return np.asarray(counts / len(rows))
        columns = rng.permutation(columns)[:max_features]
        values = features[rows[:, None], columns]
        thresholds, counts_below = propose_splits(values, targets[:, counts > 0], rng)
        entropy = compute_entropy(counts_below) + compute_entropy(counts[counts > 0] - counts_below)
        best_split = int(np.where(np.isnan(thresholds), np.inf, entropy).argmin())
        threshold, column = thresholds.flat[best_split], best_split % len(columns)
        is_below = values[:, column] < threshold
        children = build_node(rows[is_below]), build_node(rows[~is_below])
        return SplitNode(int(columns[column]), float(threshold), *children)

    return build_node(np.arange(len(features)))


def _find_varying_columns(features: Doubles) -> Indices:
    return np.flatnonzero(np.ptp(features, axis=0) > _MIN_GAP * len(features))


def _enumerate_splits(values: Doubles, one_hot: Indices, _: object) -> tuple[Doubles, Indices]:
    """Return the midpoints of sorted values (NaN for ties), and the class counts below them."""
    sorted_values = np.sort(values, axis=0)
    gaps = np.diff(sorted_values, axis=0)
    thresholds = np.where(gaps > _MIN_GAP, sorted_values[:-1] + gaps / 2, np.nan)
    return thresholds, one_hot[values.argsort(axis=0)[:-1]].cumsum(axis=0)


def _sample_splits(
    values: Doubles, one_hot: Indices, rng: np.random.Generator
) -> tuple[Doubles, Indices]:
    """Return one random threshold in each column's range, and the class counts below them."""
    thresholds = rng.uniform(values.min(axis=0) + _MIN_GAP, values.max(axis=0))
    return thresholds[None], ((values < thresholds).T @ one_hot)[None]
