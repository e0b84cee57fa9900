"""Compares each baseline with a generic solver's solution of its published objective."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import minimize

from facecone import sets
from facecone.sets.local_models import find_linear_patches

PROBE, FIRST, SECOND = (np.random.default_rng(size).normal(1, 1, (size, 12)) for size in (4, 3, 5))


def normalize_rows(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def sum_squares(vector):
    return np.sum(np.square(vector))


def solve_regularized_hulls(probe, rows, probe_penalty, class_penalty):
    def compute_objective(x):
        a, b = np.split(x, [len(probe)])
        residuals = [*(a @ probe - b @ rows), 1 - a.sum(), 1 - b.sum()]
        return sum_squares(residuals) + probe_penalty * a @ a + class_penalty * b @ b

    solution = minimize(compute_objective, np.zeros(len(probe) + len(rows)), tol=1e-10)
    return np.split(solution.x, [len(probe)])


def sum_nuclear_norms(*matrices):
    return sum(np.linalg.svdvals(matrix).sum() for matrix in matrices)


def test_rnp_matches_generic_solver():
    probe, rows = normalize_rows(PROBE), normalize_rows(FIRST)
    a, b = solve_regularized_hulls(probe, rows, 0.1, 1e-3)
    expected = sum_nuclear_norms(probe, rows) * sum_squares(a @ probe - b @ rows)
    score = sets.RNP().fit([FIRST], [0]).decision_function([PROBE])
    assert score == pytest.approx(-expected, rel=1e-4)


def test_crnp_matches_generic_solver():
    probe, *class_sets = map(normalize_rows, (PROBE, FIRST, SECOND))
    a, coefficients = solve_regularized_hulls(probe, np.vstack(class_sets), 1, 1)
    expected = [
        -sum_nuclear_norms(probe, rows) * sum_squares(a @ probe - b @ rows) / (b @ b)
        for rows, b in zip(class_sets, np.split(coefficients, [len(FIRST)]), strict=True)
    ]
    scores = sets.CRNP().fit([FIRST, SECOND], [0, 1]).decision_function([PROBE])
    assert scores[0] == pytest.approx(expected, rel=1e-4)


def test_sanp_matches_generic_solver():
    gamma, pair = 0.5, (PROBE, FIRST)
    lambdas = [0.1 * np.abs(2 * gamma * rows @ rows.mean(axis=0)).max() for rows in pair]

    def compute_energy(x):
        """`x` holds 7 hull coordinates, then the coefficients' positive and negative parts."""
        u, v = np.split(x[:7], [4])
        a, b = np.split(x[7:14] - x[14:], [4])
        p, q = (
            w @ rows + (1 - w.sum()) * rows.mean(axis=0) for w, rows in [(u, PROBE), (v, FIRST)]
        )
        return sum_squares(p - q) + gamma * sum_squares([p - a @ PROBE, q - b @ FIRST])

    solution = minimize(
        lambda x: compute_energy(x) + np.tile(np.repeat(lambdas, [4, 3]), 2) @ x[7:],
        np.zeros(21),
        bounds=[(None, None)] * 7 + [(0, None)] * 14,
        tol=1e-14,
    )
    score = sets.SANP(approximation_weight=gamma).fit([FIRST], [0]).decision_function([PROBE])
    assert score == pytest.approx(-(3 + 2) * compute_energy(solution.x), rel=1e-3)


def test_mmd_is_minimum_subspace_distance_over_patches():
    patches = [FIRST, SECOND[:3] + 30 * np.eye(12)[0]]
    probe = PROBE[:3]

    def compute_distance(patch):
        means = normalize_rows(np.stack([probe.mean(axis=0), patch.mean(axis=0)]))
        cosines = np.cos(subspace_angles(probe.T, patch.T))
        return 0.7 / (means[0] @ means[1]) + 0.3 * len(cosines) / cosines.sum()

    classifier = sets.MMD(neighbor_count=2, variation_weight=0.3).fit(patches, [0, 0])
    assert len(classifier.means_) == 2
    expected = min(map(compute_distance, patches))
    assert classifier.decision_function([probe]) == pytest.approx(-expected)


def test_linear_patches_split_circle_where_arc_exceeds_chord():
    angles = np.radians(np.arange(0, 360, 10))
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    # An arc of 80 degrees is 1.086 times its chord, and one of 90 degrees is 1.11 times.
    patches = find_linear_patches(circle, neighbor_count=2, max_nonlinearity=1.1)
    assert list(map(len, patches)) == [9] * 4
    assert sorted([*patch for patch in patches]) == list(range(36))
