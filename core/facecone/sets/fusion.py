"""Score-level fusion of several set classifiers (Bonde et al., section 3.2)."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
from sklearn.base import clone

from facecone.sets.angles import KernelPrincipalAngles
from facecone.sets.base import SetClassifier, check_choice, check_positive, merge_by_class
from facecone.sets.manifolds import KERNEL_PARAMETERS, TIE_BREAK_WEIGHT
from facecone.sets.subspaces import Doubles, Indices

FusionRule = Literal["least_squares", "sum", "product", "min", "max", "weighted_sum"]

MAX_VALIDATION_SETS = 200


class Fusion(SetClassifier):
    """An ensemble of set classifiers.

    See Bonde et al., section 3.2. Weights and score ranges are estimated on held-out rows, and the
    classifiers are then refitted to all rows.

    Args:
        classifiers: The members; by default, `KernelPrincipalAngles` with the paper's 3 kernels.
        rule: `least_squares` weights the members' predictions. `sum`, `product`, `min`, `max` and
            `weighted_sum` (by held-out accuracy) combine their min-max scaled scores.

    Attributes:
        classifiers_: The fitted members.
        weights_: The members' weights, shape (n_classifiers,).
        score_mins_: The minimum held-out scores, shape (n_classifiers, 1, 1).
        score_ranges_: The ranges of the held-out scores, shape (n_classifiers, 1, 1).
    """

    def __init__(
        self, classifiers: Sequence[SetClassifier] | None = None, rule: FusionRule = "least_squares"
    ) -> None:
        self.classifiers = classifiers
        self.rule = rule

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_choice("rule", self.rule, get_args(FusionRule))
        members = self.classifiers
        if members is None:
            members = [KernelPrincipalAngles(kernel) for kernel in KERNEL_PARAMETERS]
        check_positive(classifiers=len(members))
        scores, labels = _score_held_out_rows(members, merge_by_class(sets, class_indices))
        self.score_mins_ = scores.min(axis=(1, 2), keepdims=True)
        self.score_ranges_ = np.maximum(np.ptp(scores, axis=(1, 2), keepdims=True), 1e-12)
        if self.rule == "least_squares":
            self.weights_ = fit_least_squares_weights(scores, labels)
        elif self.rule == "weighted_sum":
            self.weights_ = (scores.argmax(axis=2) == labels).mean(axis=1)
        else:
            self.weights_ = np.ones(len(members))
        self.classifiers_ = [clone(member).fit(sets, class_indices) for member in members]

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        scores = np.stack([member.decision_function(sets) for member in self.classifiers_])
        scaled_scores = (scores - self.score_mins_) / self.score_ranges_
        match self.rule:
            case "least_squares":
                # Both terms have a fixed scale, so scores are comparable between galleries.
                weights = self.weights_ / max(np.abs(self.weights_).sum(), 1e-12)
                fused_scores = np.tensordot(weights, _encode_predictions(scores), 1)
                fused_scores += TIE_BREAK_WEIGHT * np.arctan(scores).mean(axis=0)
            case "product":
                fused_scores = scaled_scores.clip(min=1e-6).prod(axis=0)
            case "min":
                fused_scores = scaled_scores.min(axis=0)
            case "max":
                fused_scores = scaled_scores.max(axis=0)
            case _:
                fused_scores = np.tensordot(self.weights_, scaled_scores, 1)
        return np.asarray(fused_scores)


class OnColumns(SetClassifier):
    """Applies a classifier to a range of columns, so that a `Fusion` can combine feature types.

    Args:
        classifier: The classifier to apply.
        start: The first column.
        stop: The column after the last, or None for all remaining columns.

    Attributes:
        classifier_: The fitted clone of `classifier`.
    """

    def __init__(self, classifier: SetClassifier, start: int = 0, stop: int | None = None) -> None:
        self.classifier = classifier
        self.start = start
        self.stop = stop

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        self.classifier_: SetClassifier = clone(self.classifier)
        self.classifier_.fit(self._select_columns(sets), class_indices)

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        return self.classifier_.decision_function(self._select_columns(sets))

    def _select_columns(self, sets: list[Doubles]) -> list[Doubles]:
        return [rows[:, self.start : self.stop] for rows in sets]


def fit_least_squares_weights(scores: Doubles, labels: Indices) -> Doubles:
    """Solve equation 3. The solution has minimum norm, so identical classifiers get equal weights.

    `scores` has shape (n_classifiers, n_sets, n_classes), and `labels` (n_sets,).
    """
    targets = labels[:, None] == np.arange(scores.shape[2])
    predictions = _encode_predictions(scores).reshape(len(scores), -1).T
    return np.asarray(np.linalg.lstsq(predictions, targets.ravel().astype(float))[0], np.float64)


def _encode_predictions(scores: Doubles) -> Doubles:
    """Return the one-hot encoding of the argmax over the last axis."""
    return np.asarray(scores.argmax(axis=2)[..., None] == np.arange(scores.shape[2]), np.float64)


def _score_held_out_rows(
    members: Sequence[SetClassifier], class_sets: list[Doubles]
) -> tuple[Doubles, Indices]:
    """Fit to each class's first two thirds; return the scores and labels of the last thirds."""
    split_indices = np.array([max(2 * len(rows) // 3, 1) for rows in class_sets])
    train_sets = [rows[:index] for rows, index in zip(class_sets, split_indices, strict=True)]
    labels = np.flatnonzero([len(rows) > 1 for rows in class_sets])[:MAX_VALIDATION_SETS]
    validation_sets = [class_sets[label][split_indices[label] :] for label in labels]
    if not validation_sets:
        validation_sets = train_sets[:MAX_VALIDATION_SETS]
        labels = np.arange(len(validation_sets))
    estimators = (clone(member).fit(train_sets, np.arange(len(train_sets))) for member in members)
    return np.stack([member.decision_function(validation_sets) for member in estimators]), labels
