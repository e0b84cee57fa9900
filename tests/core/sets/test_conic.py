import doctest
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from sklearn.base import clone
from sklearn.svm import SVC

from facecone.errors import InvalidInputError
from facecone.sets import EPCC, OneClassEPCC, estimators, fit_binary, fit_one_class


def make_rows(count, feature_count, seed=0, spread=1.0):
    return (np.random.default_rng(seed).normal(size=(count, feature_count)) * spread).astype(
        np.float32
    )


@pytest.mark.parametrize("extended", [True, False])
def test_fit_binary_matches_svm_on_augmented_features(extended):
    positives, negatives = make_rows(20, 6), make_rows(60, 6, seed=1, spread=2)
    samples = np.concatenate([positives, negatives])
    offsets = samples - positives.mean(axis=0)
    magnitudes = np.abs(offsets) if extended else np.abs(offsets).sum(axis=1, keepdims=True)
    features = np.hstack([offsets, magnitudes])
    svm = SVC(kernel="linear", class_weight={1: 2, 0: 0.3}, tol=1e-6)
    svm.fit(features, [1] * 20 + [0] * 60)

    cone = fit_binary(positives, negatives, positive_cost=2, negative_cost=0.3, extended=extended)

    np.testing.assert_allclose(-cone(samples), svm.decision_function(features), atol=0.03)


@pytest.mark.parametrize("negative_count", [0, 15])
def test_fit_one_class_reaches_optimum_of_equation_5(negative_count):
    positives, negatives = make_rows(30, 3) ** 2, make_rows(negative_count, 3, seed=1, spread=4)
    offsets = np.concatenate([positives, negatives]) - positives.mean(axis=0)
    features, count = np.hstack([offsets, np.abs(offsets)]), len(offsets)
    signs = np.repeat([1, -1], [30, negative_count])
    bounds = np.repeat([1, -2], [30, negative_count])
    loss_weights = 1 / np.repeat([30, negative_count], [30, negative_count])
    linear_term = 0.3 * np.abs(offsets[:30]).mean(axis=0)

    def compute_objective(weights, slack):
        return weights[:3] @ weights[:3] / 2 + loss_weights @ slack - linear_term @ weights[3:]

    margins = np.hstack([features * signs[:, None], -np.eye(count)])
    boundedness = np.pad(np.kron([[1, -1], [-1, -1]], np.eye(3)), [(0, 0), (0, count)])
    solution = minimize(
        lambda x: compute_objective(x[:6], x[6:]),
        np.zeros(6 + count),
        bounds=[(None, None)] * 6 + [(0, None)] * count,
        constraints=[LinearConstraint(margins, ub=bounds), LinearConstraint(boundedness, ub=0)],
    )

    cone = fit_one_class(positives, negatives if negative_count else None, tightness=0.3)

    weights = np.concatenate([cone.weights, cone.gamma])
    objective_value = compute_objective(
        weights, np.maximum(signs * (features @ weights) - bounds, 0)
    )
    assert solution.success
    assert objective_value == pytest.approx(solution.fun, abs=0.01)


@pytest.mark.parametrize(
    "positives", [make_rows(1, 8), make_rows(1, 8).repeat(5, axis=0), make_rows(3, 8)]
)
@pytest.mark.parametrize("options", [{}, {"shrinkage": 4, "prior_spread": 1, "prior_count": 8}])
def test_fit_one_class_returns_bounded_cone_for_few_rows(positives, options):
    cone = fit_one_class(positives, **options)
    assert (np.abs(cone.weights) < cone.gamma).all()
    assert cone(positives.mean(axis=0)[None]) < 0
    assert (cone(make_rows(50, 8, seed=1, spread=100)) > 0).all()


def test_fit_one_class_with_strong_shrinkage_sets_gamma_to_inverse_spread():
    positives = make_rows(40, 4, spread=[1, 2, 4, 8])
    spread = np.abs(positives - positives.mean(axis=0)).mean(axis=0)
    cone = fit_one_class(positives, shrinkage=1e4)
    np.testing.assert_allclose(cone.gamma * spread, 1 / 4, rtol=0.01)


def test_one_class_epcc_outlier_fraction_approximates_tightness():
    positives = make_rows(400, 10)
    outlier_fractions = [
        (OneClassEPCC(tightness=t).fit_predict(positives) < 0).mean() for t in (0.1, 0.5)
    ]
    assert outlier_fractions == pytest.approx([0.1, 0.5], abs=0.1)


def test_epcc_classifies_linearly_inseparable_data():
    points = np.concatenate([make_rows(60, 5, spread=0.3), make_rows(200, 5, seed=1, spread=3)])
    labels = np.array(["query"] * 60 + ["gallery"] * 200)
    model = clone(EPCC(positive_cost=3)).fit(points[::2], labels[::2])
    assert model.score(points[1::2], labels[1::2]) > 0.97
    assert model.decision_function(np.zeros((1, 5))) > 0


def test_epcc_rejects_single_class():
    with pytest.raises(InvalidInputError, match="two classes"):
        EPCC().fit(make_rows(4, 2), [1] * 4)


def test_estimator_doctests_pass():
    assert doctest.testmod(estimators) == (0, 4)


def test_search_package_does_not_import_scikit_learn():
    code = "import sys, facecone.search; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
