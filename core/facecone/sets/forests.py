"""Random manifold forests as scikit-learn estimators."""

from dataclasses import fields

import numpy as np

from facecone.sets import manifolds
from facecone.sets.angles import MSM
from facecone.sets.base import SetClassifier, check_positive, merge_by_class
from facecone.sets.manifolds import TIE_BREAK_WEIGHT, Forest, ForestParameters
from facecone.sets.subspaces import ConstraintSpace, Doubles, Indices, Space

MAX_CLASSES = 64
"""Fitting is quadratic in the classes, so with more, each probe's shortlist gets a forest."""
SHORTLIST_SIZE = 8


class ManifoldForest(SetClassifier):
    """A random forest whose nodes choose a kernel, its parameter, a reference set and a threshold.

    See Bonde et al., section 4.1. A score is the class's fraction of the votes.

    Args:
        tree_count: The number of trees.
        space_count: The number of random kernels.
        dimensions: The maximum dimension of a set's subspace.
        sample_count: The number of training subsets drawn from each class.
        sample_size: The maximum number of rows in a training subset.
        reference_count: The number of reference sets per class and space.
        random_subspaces: Whether half of a reference's basis is drawn from its minor components.
        random_thresholds: Whether a node tries one random threshold per feature, instead of all.
        random_state: The seed, or None for a random one.

    Attributes:
        sets_: The merged rows of each class.
        forest_: The fitted `Forest`, or None with more than `MAX_CLASSES` classes.
        shortlister_: The `MSM` that shortlists classes if `forest_` is None.
    """

    def __init__(
        self,
        *,
        tree_count: int = 50,
        space_count: int = 9,
        dimensions: int = 16,
        sample_count: int = 12,
        sample_size: int = 3,
        reference_count: int = 1,
        random_subspaces: bool = False,
        random_thresholds: bool = True,
        random_state: int | None = 0,
    ) -> None:
        self.tree_count = tree_count
        self.space_count = space_count
        self.dimensions = dimensions
        self.sample_count = sample_count
        self.sample_size = sample_size
        self.reference_count = reference_count
        self.random_subspaces = random_subspaces
        self.random_thresholds = random_thresholds
        self.random_state = random_state

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_positive(**{k: v for k, v in self.get_params().items() if "random" not in k})
        self.sets_ = merge_by_class(sets, class_indices)
        self.forest_ = self._fit_forest(self.sets_) if len(self.sets_) <= MAX_CLASSES else None
        self.shortlister_ = MSM(dimensions=self.dimensions).fit(sets, class_indices)

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        if self.forest_:
            return self.forest_.score_sets(sets)
        scores = TIE_BREAK_WEIGHT * (self.shortlister_.decision_function(sets) - 1)
        for probe, probe_scores in zip(sets, scores, strict=True):
            shortlist = np.argsort(-probe_scores)[:SHORTLIST_SIZE]
            forest = self._fit_forest([self.sets_[index] for index in shortlist])
            probe_scores[shortlist] = forest.score_sets([probe])[0]
        return scores

    def _fit_forest(self, class_sets: list[Doubles]) -> Forest:
        rng = np.random.default_rng(self.random_state)
        values = {field.name: getattr(self, field.name) for field in fields(ForestParameters)}
        spaces = self._sample_spaces(class_sets, rng)
        return manifolds.fit_forest(class_sets, spaces, ForestParameters(**values), rng)

    def _sample_spaces(self, class_sets: list[Doubles], rng: np.random.Generator) -> list[Space]:
        return manifolds.sample_kernels(self.space_count, rng)


class ConstrainedForest(ManifoldForest):
    """A random forest whose nodes choose a CMSM constraint space and one of several reference sets.

    See Bonde et al., section 4.2. The parameters and attributes are those of `ManifoldForest`, but
    `space_count` counts constraint spaces. Each is fitted to a random 75% of every class's rows,
    and keeps between 50% and 90% of its dimensions.
    """

    def __init__(
        self,
        *,
        tree_count: int = 50,
        space_count: int = 5,
        dimensions: int = 16,
        sample_count: int = 12,
        sample_size: int = 3,
        reference_count: int = 4,
        random_subspaces: bool = False,
        random_thresholds: bool = True,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            tree_count=tree_count,
            space_count=space_count,
            dimensions=dimensions,
            sample_count=sample_count,
            sample_size=sample_size,
            reference_count=reference_count,
            random_subspaces=random_subspaces,
            random_thresholds=random_thresholds,
            random_state=random_state,
        )

    def _sample_spaces(self, class_sets: list[Doubles], rng: np.random.Generator) -> list[Space]:
        spaces: list[Space] = []
        for fraction in np.linspace(0.9, 0.5, self.space_count).tolist():
            subsets = [rng.permutation(rows)[len(rows) // 4 :] for rows in class_sets]
            spaces.append(ConstraintSpace.from_classes(subsets, self.dimensions, fraction))
        return spaces
