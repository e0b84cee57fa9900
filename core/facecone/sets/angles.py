"""Classifiers that compare the subspaces of sets by their principal angles."""

import warnings

import numpy as np
from sklearn.svm import SVC

from facecone.errors import InvalidInputError
from facecone.sets import subspaces
from facecone.sets.base import SetClassifier, check_choice, check_positive, merge_by_class
from facecone.sets.subspaces import ConstraintSpace, Doubles, Indices, Kernel, KernelName, Space

_DEFAULT_PARAMETERS = {"linear": 1.0, "gaussian": 1.0, "polynomial": 2.0, "fractional": 0.8}


class MSM(SetClassifier):
    """The mutual subspace method: a score is the mean cosine of the smallest principal angles.

    See Bonde et al., section 3.1. Rows are L2-normalized first.

    Args:
        dimensions: The maximum dimension of a set's subspace.
        angles: The number of smallest angles to average, or None for all. It is limited to the
            lowest rank among the classes, so that all their scores average equally many.

    Attributes:
        space_: The feature space of the subspaces.
        references_: The subspace of each class.
    """

    def __init__(self, *, dimensions: int = 16, angles: int | None = 1) -> None:
        self.dimensions = dimensions
        self.angles = angles

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        self._fit_references(merge_by_class(sets, class_indices))

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        probes = (self.space_.fit_subspaces([rows], self.dimensions) for rows in sets)
        angle_count = self.references_.count_common_angles(self.angles)
        return np.vstack([probe.compare_all(self.references_, angle_count) for probe in probes])

    def _fit_references(self, sets: list[Doubles]) -> None:
        check_positive(dimensions=self.dimensions)
        self.space_ = self._build_space(sets)
        self.references_ = self.space_.fit_subspaces(sets, self.dimensions)

    def _build_space(self, class_sets: list[Doubles]) -> Space:
        return Kernel()


class CMSM(MSM):
    """The constrained MSM: MSM without the directions that the classes have most in common.

    See Bonde et al., section 4.2. The other parameters and the attributes are those of `MSM`.

    Args:
        dimension_fraction: The fraction of the classes' joint span to keep, in (0, 1].
    """

    def __init__(
        self, *, dimensions: int = 16, angles: int | None = 1, dimension_fraction: float = 0.9
    ) -> None:
        super().__init__(dimensions=dimensions, angles=angles)
        self.dimension_fraction = dimension_fraction

    def _build_space(self, class_sets: list[Doubles]) -> Space:
        if not 0 < self.dimension_fraction <= 1:
            detail = f"dimension_fraction must be in (0, 1], not {self.dimension_fraction}."
            raise InvalidInputError("bad_option", detail)
        return ConstraintSpace.from_classes(class_sets, self.dimensions, self.dimension_fraction)


class KernelPrincipalAngles(MSM):
    """MSM in a kernel's feature space.

    See Bonde et al., section 3.1. The other parameters and the attributes are those of `MSM`.

    Args:
        kernel: `gaussian`, `polynomial`, `fractional` or `linear`.
        parameter: The Gaussian's sigma (default 1), the polynomial's integer degree (default 2) or
            the fractional power (default 0.8).
    """

    def __init__(
        self,
        kernel: KernelName = "gaussian",
        *,
        parameter: float | None = None,
        dimensions: int = 16,
        angles: int | None = None,
    ) -> None:
        super().__init__(dimensions=dimensions, angles=angles)
        self.kernel = kernel
        self.parameter = parameter

    def _build_space(self, class_sets: list[Doubles]) -> Space:
        check_choice("kernel", self.kernel, _DEFAULT_PARAMETERS)
        parameter = _DEFAULT_PARAMETERS[self.kernel] if self.parameter is None else self.parameter
        check_positive(parameter=parameter)
        if self.kernel == "polynomial" and parameter % 1:
            detail = f"parameter must be an integer for the polynomial kernel, not {parameter}."
            raise InvalidInputError("bad_option", detail)
        return Kernel(self.kernel, parameter)


class PrincipalAngleSVM(KernelPrincipalAngles):
    """A one-vs-one SVM whose kernel is the mean cosine of two sets' principal angles.

    See Bonde et al., section 5.4. The other parameters are those of `KernelPrincipalAngles`.

    Args:
        cost: The SVM's regularization parameter C.

    Attributes:
        references_: The subspace of each training set.
        projection_: The projector onto the Gram matrix's positive eigenspace, (n_sets, n_sets).
        svm_: The fitted `SVC`.
    """

    def __init__(
        self,
        kernel: KernelName = "gaussian",
        *,
        parameter: float | None = None,
        dimensions: int = 16,
        cost: float = 10.0,
    ) -> None:
        super().__init__(kernel, parameter=parameter, dimensions=dimensions)
        self.cost = cost

    def _fit_sets(self, sets: list[Doubles], class_indices: Indices) -> None:
        check_positive(cost=self.cost)
        if len(self.classes_) < 2:
            raise InvalidInputError("one_class", "labels must contain at least two classes, not 1.")
        self._fit_references(sets)
        gram = super()._score_sets(sets)
        # An SVM requires a positive definite kernel, and mean cosines can be indefinite.
        eigenvalues, eigenvectors = np.linalg.eigh(gram)
        basis = eigenvectors[:, eigenvalues > subspaces.EIGENVALUE_RTOL * eigenvalues[-1]]
        self.projection_ = basis @ basis.T
        self.svm_ = SVC(C=self.cost, kernel="precomputed")
        # One set per class is normal here, but scikit-learn warns that it resembles a regression.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The number of unique classes")
            self.svm_.fit(gram @ self.projection_, class_indices)

    def _score_sets(self, sets: list[Doubles]) -> Doubles:
        scores: Doubles = self.svm_.decision_function(super()._score_sets(sets) @ self.projection_)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
