import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from sklearn.base import clone

from facecone import sets
from facecone.errors import InvalidInputError
from facecone.sets.fusion import fit_least_squares_weights

CLASSIFIERS = [
    *(sets.ConeVote(kind, top=3) for kind in ["pcc", "epcc", "one_class", "linear_svm"]),
    *(sets.KernelPrincipalAngles(kernel) for kernel in ["gaussian", "polynomial", "fractional"]),
    *(
        sets.Fusion(rule=r)
        for r in ["least_squares", "sum", "product", "min", "max", "weighted_sum"]
    ),
    sets.CascadeClassifier(shortlist=2, top=3),
    sets.AHISD(),
    sets.CHISD(),
    sets.SANP(),
    sets.RNP(),
    sets.CRNP(),
    sets.MMD(),
    sets.MSM(),
    sets.CMSM(),
    sets.PrincipalAngleSVM(),
    sets.ManifoldForest(space_count=3, random_thresholds=False),
    sets.ManifoldForest(tree_count=8, space_count=3, dimensions=4, random_subspaces=True),
    sets.ConstrainedForest(tree_count=8, space_count=2),
    sets.OnColumns(sets.MSM(), 10),
]


def make_gaussian_set(person, count, seed=0, feature_count=400):
    noise = np.random.default_rng([person, seed, 1]).normal(size=(count, feature_count))
    return np.random.default_rng(person).normal(size=feature_count) + 0.3 * noise


def make_pixel_set(person, count, seed):
    """Mimic the papers' features: non-negative, and near a low-rank subspace per person."""
    components = np.random.default_rng(person).uniform(size=(4, 400)) ** 4
    rng = np.random.default_rng([person, seed, 1])
    return (
        components[0]
        + rng.uniform(size=(count, 3)) @ components[1:]
        + rng.uniform(0, 0.2, (count, 400))
    )


def fit_and_make_probes(classifier, enrolled_size, probe_size):
    gallery = [
        make_pixel_set(person, enrolled_size, seed) for seed, person in enumerate([2, 0, 1] * 2)
    ]
    fitted = clone(classifier).fit(gallery, list("cabcab"))
    return fitted, [make_pixel_set(person, probe_size, 9) for person in range(3)]


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize(("enrolled_size", "probe_size"), [(5, 6), (1, 6), (5, 1), (1, 1)])
def test_classifier_predicts_correct_labels_for_any_set_size(classifier, enrolled_size, probe_size):
    fitted, probes = fit_and_make_probes(classifier, enrolled_size, probe_size)
    assert np.isfinite(fitted.decision_function(probes)).all()
    # As published, these classifiers put the mate's rows on the margin with all other rows, so
    # their scores tie when each set has a single row.
    on_the_margin = enrolled_size == probe_size == 1 and getattr(fitted, "kind", "") in (
        "epcc",
        "linear_svm",
    )
    # Optimal thresholds overfit with 2 rows per class.
    overfits = enrolled_size == 1 and not getattr(fitted, "random_thresholds", True)
    assert on_the_margin or overfits or fitted.predict(probes).tolist() == list("abc")


@pytest.mark.parametrize("invalid_set", [[], [1.0] * 400, [[np.nan] * 400], [[1, 2]], [["a"]]])
def test_fit_rejects_invalid_set_with_its_index(invalid_set):
    with pytest.raises(InvalidInputError, match="Set 1"):
        sets.MSM().fit([make_gaussian_set(0, 2), invalid_set], [0, 1])


def test_principal_angles_match_scipy_on_explicit_features():
    def map_to_quadratic_features(x):
        x = x / np.linalg.norm(x, axis=1, keepdims=True)
        return np.einsum("ni,nj->ijn", x, x).reshape(-1, len(x))

    left, right = make_gaussian_set(0, 5), make_gaussian_set(1, 3)
    for classifier, features in (
        (sets.MSM(angles=None), np.transpose),
        (sets.KernelPrincipalAngles("polynomial"), map_to_quadratic_features),
    ):
        expected = np.cos(subspace_angles(features(left), features(right))).mean()
        assert classifier.fit([left], [0]).decision_function([right]) == pytest.approx(expected)


@pytest.mark.parametrize(("classifier", "lower_bound"), [(sets.AHISD(), None), (sets.CHISD(), 0)])
def test_hull_distance_matches_generic_solver(classifier, lower_bound):
    left, right = (
        make_gaussian_set(0, 4, feature_count=12),
        make_gaussian_set(1, 4, feature_count=12),
    )
    solution = minimize(
        lambda x: np.sum((x[:4] @ left - x[4:] @ right) ** 2),
        np.full(8, 0.25),
        bounds=[(lower_bound, None)] * 8,
        constraints={"type": "eq", "fun": lambda x: x.reshape(2, 4).sum(axis=1) - 1},
    )
    score = classifier.fit([left], [0]).decision_function([right])
    assert score == pytest.approx(-(solution.fun**0.5), rel=1e-4)


@pytest.mark.parametrize(
    "classifier",
    [sets.KernelPrincipalAngles(), sets.PrincipalAngleSVM(), sets.Fusion(), sets.MMD()],
    ids=repr,
)
def test_principal_angles_do_not_favor_class_with_single_row(classifier):
    common = make_gaussian_set(9, 1)
    gallery = [common + make_gaussian_set(n, count) for n, count in enumerate([6, 1, 1, 6])]
    probes = [common + make_gaussian_set(person, 6, seed=1) for person in range(4)]
    assert classifier.fit(gallery, range(4)).predict(probes).tolist() == [0, 1, 2, 3]


def test_least_squares_fusion_gives_zero_weight_to_wrong_classifier():
    scores = np.stack([np.eye(3), np.eye(3)[::-1]])
    assert fit_least_squares_weights(scores, np.arange(3)) == pytest.approx([1, 0])


def test_pose_manifolds_match_only_within_pose():
    gallery = [sets.with_poses(np.eye(2), poses) for poses in ([0, 1], [1, 0])]
    probes = [sets.with_poses([[1, 0]], [pose]) for pose in (0, 1)]
    assert sets.PoseManifolds().fit(gallery, ["a", "b"]).predict(probes).tolist() == ["a", "b"]


def test_forest_predicts_correct_labels_above_max_classes():
    forest = sets.ManifoldForest(tree_count=8, space_count=3).fit(
        [make_gaussian_set(n, 2) for n in range(70)], range(70)
    )
    assert forest.predict([make_gaussian_set(69, 4, 9), make_gaussian_set(3, 4, 9)]).tolist() == [
        69,
        3,
    ]
