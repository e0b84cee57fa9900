"""Kernel principal angles between sets (Bonde et al., section 3.1 and equation 1)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import normalize_l2

type Doubles = NDArray[np.float64]
type Indices = NDArray[np.intp]
KernelName = Literal["linear", "gaussian", "polynomial", "fractional"]

EIGENVALUE_RTOL = 1e-9
"""Eigenvalues below this fraction of the largest are dropped, including negative ones, which a
fractional kernel can have."""


@dataclass(frozen=True)
class Kernel:
    """A kernel on unit vectors. `parameter` is the Gaussian's sigma, or else the exponent."""

    name: KernelName = "linear"
    parameter: float = 1.0

    def __call__(self, cosines: Doubles) -> Doubles:
        """Map the dot products x . y to k(x, y), elementwise."""
        if self.name == "linear":
            return cosines
        if self.name == "gaussian":
            return np.exp((2 * cosines - 2) / self.parameter**2)
        if self.name == "polynomial":
            return cosines**self.parameter
        return np.copysign(np.abs(cosines) ** self.parameter, cosines)

    def fit_subspaces(
        self, sets: Sequence[Doubles], dimensions: int, rng: np.random.Generator | None = None
    ) -> Subspaces:
        """Fit subspaces by kernel PCA. `rng` draws half of each basis from minor components."""
        rows: Doubles = normalize_l2(np.concatenate(sets))  # type: ignore[assignment]
        sizes = list(map(len, sets))
        ends = np.cumsum(sizes).tolist()
        slices = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
        coefficients = np.zeros((len(rows), min(dimensions, max(sizes))))
        ranks = []
        for span in slices:
            basis = _fit_kernel_pca(self(rows[span] @ rows[span].T), dimensions, rng)
            coefficients[span, : basis.shape[1]] = basis
            ranks.append(basis.shape[1])
        return Subspaces(self, rows, coefficients, slices, np.array(ranks))


@dataclass(frozen=True, eq=False)
class ConstraintSpace:
    """CMSM's constraint space, which omits the directions that the classes have most in common."""

    basis: Doubles
    """Orthonormal rows, shape (rank, n_features)."""

    @classmethod
    def from_classes(cls, class_sets: Sequence[Doubles], dimensions: int, fraction: float) -> Self:
        """Keep the `fraction` of the classes' sum subspace with the smallest eigenvalues."""
        bases = [compute_basis(normalize_l2(rows), dimensions) for rows in class_sets]  # type: ignore[arg-type]
        joint_basis = compute_basis(np.concatenate(bases))
        return cls(joint_basis[-math.ceil(fraction * len(joint_basis)) :])

    def fit_subspaces(
        self, sets: Sequence[Doubles], dimensions: int, rng: np.random.Generator | None = None
    ) -> Subspaces:
        """Fit each set's linear subspace, and project it into this space."""
        # A subspace that spanned the constraint space would match every other.
        dimensions = min(dimensions, max(len(self.basis) // 3, 1))
        subspaces = Kernel().fit_subspaces(sets, dimensions, rng)
        projected_bases = subspaces.project_products(subspaces.rows @ self.basis.T)
        return Kernel().fit_subspaces(list(projected_bases), dimensions)


type Space = Kernel | ConstraintSpace


@dataclass(frozen=True, eq=False)
class Subspaces:
    """One subspace per set. Basis vectors are linear combinations of the set's rows."""

    kernel: Kernel
    rows: Doubles
    """The L2-normalized rows of all sets, shape (n_rows, n_features)."""
    coefficients: Doubles
    """The weights of the rows in each basis vector, zero-padded to shape (n_rows, max_rank)."""
    slices: list[slice]
    """Each set's range of `rows`."""
    ranks: Indices

    def project_products(self, products: Doubles) -> Doubles:
        """Map inner products with the rows, (n_rows, m), to the bases', (n_sets, max_rank, m)."""
        return np.stack([self.coefficients[span].T @ products[span] for span in self.slices])

    def count_common_angles(self, max_count: int | None) -> int:
        """Return the number of angles that every subspace has, up to `max_count`.

        Cosines decrease, so a mean over more angles is lower. Averaging each subspace's own number
        would rank the subspaces of the lowest rank first.
        """
        return int(self.ranks.clip(1, max_count).min())

    def compare_all(self, other: Subspaces, angles: int | None = None) -> Doubles:
        """Return the mean cosine of the smallest `angles` (None: all), shape (n_sets, n_other)."""
        left = self.project_products(self.kernel(self.rows @ other.rows.T))
        products = other.project_products(left.reshape(-1, len(other.rows)).T)
        pairs = products.reshape(*products.shape[:2], *left.shape[:2]).transpose(2, 0, 3, 1)
        return _compute_mean_cosine(pairs, np.minimum.outer(self.ranks, other.ranks), angles)

    def compare_paired(self, other: Subspaces, angles: int | None = None) -> Doubles:
        """Return the diagonal of `compare_all`, shape (n_sets,), without computing the rest."""
        pairs = []
        for left, right in zip(self.slices, other.slices, strict=True):
            gram = self.kernel(self.rows[left] @ other.rows[right].T)
            pairs.append(self.coefficients[left].T @ gram @ other.coefficients[right])
        return _compute_mean_cosine(np.stack(pairs), np.minimum(self.ranks, other.ranks), angles)


def compute_basis(rows: Doubles, dimensions: int | None = None) -> Doubles:
    """Return up to `dimensions` right singular vectors of `rows`, shape (rank, n_features)."""
    _, singular_values, basis = np.linalg.svd(rows, full_matrices=False)
    is_significant = singular_values**2 > EIGENVALUE_RTOL * singular_values[0] ** 2
    return np.asarray(basis[is_significant][:dimensions])


def _fit_kernel_pca(gram: Doubles, dimensions: int, rng: np.random.Generator | None) -> Doubles:
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    components = np.flatnonzero(eigenvalues > EIGENVALUE_RTOL * eigenvalues[-1])[::-1]
    if rng is not None:
        rng.shuffle(components[(dimensions + 1) // 2 :])
    components = components[:dimensions]
    return np.asarray(eigenvectors[:, components] / np.sqrt(eigenvalues[components]))


def _compute_mean_cosine(products: Doubles, ranks: Indices, angles: int | None) -> Doubles:
    # An indefinite kernel can give a singular value above 1.
    cosines = np.minimum(np.linalg.svdvals(products)[..., :angles], 1)
    return np.asarray(cosines.sum(axis=-1) / ranks.clip(1, angles))
