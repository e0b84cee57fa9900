"""The conic classifiers as scikit-learn estimators, whose samples are single rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from facecone.arrays import Vector
from facecone.errors import InvalidInputError
from facecone.sets.binary import fit_binary
from facecone.sets.one_class import fit_one_class


class _ConicEstimator(BaseEstimator):  # type: ignore[misc]
    def decision_function(self, X: ArrayLike) -> Vector:
        """Return -f(x), positive inside the cone, for X of shape (n_samples, n_features)."""
        check_is_fitted(self)
        return -np.asarray(self.cone_(validate_data(self, X, dtype=np.float32, reset=False)))


class OneClassEPCC(OutlierMixin, _ConicEstimator):  # type: ignore[misc]
    """One-class EPCC: a bounded polyhedral region around the training samples.

    See Cevikalp and Yavuz, section 2.3. `fit_one_class` documents the parameters.

    Attributes:
        cone_: The fitted `Cone`.

    Examples:
        >>> rows = np.random.default_rng(0).normal(size=(200, 4))
        >>> OneClassEPCC().fit(rows).predict([[0, 0, 0, 0], [9, 9, 9, 9]]).tolist()
        [1, -1]
    """

    def __init__(
        self,
        *,
        l2_penalty: float = 1.0,
        tightness: float = 0.1,
        shrinkage: float = 0.0,
        prior_spread: float = 0.0,
        prior_count: float = 0.0,
        steps: int = 600,
    ) -> None:
        self.l2_penalty = l2_penalty
        self.tightness = tightness
        self.shrinkage = shrinkage
        self.prior_spread = prior_spread
        self.prior_count = prior_count
        self.steps = steps

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit the cone to X, shape (n_samples, n_features). `y` is ignored."""
        self.cone_ = fit_one_class(validate_data(self, X, dtype=np.float32), **self.get_params())
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Return 1 for inliers and -1 for outliers, shape (n_samples,)."""
        return np.where(self.decision_function(X) > 0, 1, -1)


class EPCC(ClassifierMixin, _ConicEstimator):  # type: ignore[misc]
    """The extended polyhedral conic classifier: a cone around the positive class, `classes_[1]`.

    See Cevikalp and Yavuz, section 2.2. `fit_binary` documents the parameters.

    Attributes:
        classes_: The two labels, sorted.
        cone_: The fitted `Cone`.

    Examples:
        >>> rows, labels = [[-4], [-3], [-0.5], [0.5], [3], [4]], [0, 0, 1, 1, 0, 0]
        >>> EPCC().fit(rows, labels).predict([[-5], [0], [5]]).tolist()
        [0, 1, 0]
    """

    def __init__(
        self, *, positive_cost: float = 1.0, negative_cost: float = 1.0, extended: bool = True
    ) -> None:
        self.positive_cost = positive_cost
        self.negative_cost = negative_cost
        self.extended = extended

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the cone to X, shape (n_samples, n_features), and binary labels y, (n_samples,)."""
        rows, labels = validate_data(self, X, y, dtype=np.float32)
        self.classes_: NDArray[Any] = np.unique(labels)
        if len(self.classes_) != 2:
            detail = f"y must contain two classes, not {len(self.classes_)}."
            raise InvalidInputError("not_binary", detail)
        is_positive = labels == self.classes_[1]
        parameters = self.get_params() | {"extended": self.extended}  # not a parameter of PCC
        self.cone_ = fit_binary(rows[is_positive], rows[~is_positive], **parameters)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the predicted labels, shape (n_samples,)."""
        return self.classes_[(self.decision_function(X) > 0).astype(np.intp)]


class PCC(EPCC):
    """The polyhedral conic classifier: `EPCC` with one gamma for all features.

    See Cevikalp and Yavuz, equation 2.
    """

    def __init__(self, *, positive_cost: float = 1.0, negative_cost: float = 1.0) -> None:
        super().__init__(positive_cost=positive_cost, negative_cost=negative_cost, extended=False)
