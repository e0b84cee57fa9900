"""The base class of set classifiers, and its input validation."""

from collections.abc import Collection, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from facecone.errors import InvalidInputError
from facecone.sets.subspaces import Doubles, Indices


class SetClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose samples are sets: arrays of shape (n_rows, n_features), with n_rows >= 1.

    Sets may differ in n_rows, and several may have the same label.

    Attributes:
        classes_: The sorted unique labels, shape (n_classes,).
        n_features_in_: The number of columns of the training sets.
    """

    def fit(self, sets: Iterable[ArrayLike], labels: ArrayLike) -> Self:
        """Fit to n_sets `sets` and their `labels`, shape (n_sets,).

        Raises:
            InvalidInputError: `bad_set`, `wrong_width`, `bad_labels` or `bad_option`.
        """
        arrays, labels = _validate_sets(sets), np.asarray(labels)
        if not arrays or labels.shape != (len(arrays),):
            detail = f"Each set needs one label: got {len(arrays)} sets and {labels.size} labels."
            raise InvalidInputError("bad_labels", detail)
        self.n_features_in_: int = arrays[0].shape[1]
        self.classes_, class_indices = np.unique(labels, return_inverse=True)
        self._fit_sets(arrays, class_indices)
        return self

    def decision_function(self, sets: Iterable[ArrayLike]) -> Doubles:
        """Return scores of shape (n_sets, n_classes), ordered as `classes_`. Higher is better."""
        check_is_fitted(self)
        arrays = _validate_sets(sets, self.n_features_in_)
        return self._score_sets(arrays) if arrays else np.empty((0, len(self.classes_)))

    def predict(self, sets: Iterable[ArrayLike]) -> NDArray[Any]:
        """Return the label with the highest score for each set, shape (n_sets,)."""
        class_indices = self.decision_function(sets).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        raise NotImplementedError

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        raise NotImplementedError


def merge_by_class(sets: list[Doubles], class_indices: Indices) -> list[Doubles]:
    """Concatenate the sets of each class, in the order of the class indices."""
    return [
        np.concatenate([sets[index] for index in np.flatnonzero(class_indices == class_index)])
        for class_index in np.unique(class_indices)
    ]


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        detail = f"{name} must be one of {', '.join(choices)}, not {value!r}."
        raise InvalidInputError("bad_option", detail)


def check_positive(**parameters: float) -> None:
    for name, value in parameters.items():
        if not value > 0:
            raise InvalidInputError("bad_option", f"{name} must be positive, not {value}.")


def _validate_sets(sets: Iterable[ArrayLike], feature_count: int | None = None) -> list[Doubles]:
    arrays = []
    for index, array_like in enumerate(sets):
        try:
            rows = np.asarray(array_like, np.float64)
        except (TypeError, ValueError) as error:
            raise InvalidInputError("bad_set", f"Set {index} is not a numeric array.") from error
        if rows.ndim != 2 or not rows.size:
            raise InvalidInputError("bad_set", f"Set {index} has shape {rows.shape}, not (n, d).")
        if not np.isfinite(rows).all():
            raise InvalidInputError("bad_set", f"Set {index} contains NaN or infinity.")
        feature_count = feature_count or rows.shape[1]
        if rows.shape[1] != feature_count:
            detail = f"Set {index} has {rows.shape[1]} columns, not {feature_count}."
            raise InvalidInputError("wrong_width", detail)
        arrays.append(rows)
    return arrays
