import numpy as np
import pytest
from scipy.stats import binomtest

from facecone.evaluation import metrics
from facecone.evaluation.metrics import Outcomes


def make_outcomes(ranks, scores=None, names=None):
    names = range(len(ranks)) if names is None else names
    scores = np.zeros(len(ranks)) if scores is None else scores
    return Outcomes(np.array(names).astype(str), np.array(ranks), np.array(scores, float))


def test_from_scores_ranks_tied_and_nan_scores_last():
    scores = np.array([[0.9, 0.1], [0.5, 0.5], [np.nan, 0.2], [0.3, 0.4]])
    outcomes = Outcomes.from_scores(scores, ["a", "b"], ["a", "a", "a", "impostor"])
    assert outcomes.ranks.tolist() == [1, 2, 2, metrics.IMPOSTOR_RANK]
    assert metrics.compute_cmc(outcomes, 2) == pytest.approx([1 / 3, 1])


@pytest.mark.parametrize("fpir", [0, 0.01, 0.1, 0.5, 1])
def test_compute_tpir_equals_maximum_over_thresholds_within_fpir(fpir):
    rng = np.random.default_rng(0)
    ranks = rng.integers(0, 3, 600)
    scores = (rng.normal(size=600) + 2 * (ranks == 1)).round(1)
    expected = max(
        np.mean(((scores >= threshold) & (ranks == 1))[ranks > 0])
        for threshold in [*scores, np.inf]
        if np.mean(scores[ranks == 0] >= threshold) <= fpir
    )
    assert metrics.compute_tpir(make_outcomes(ranks, scores), fpir) == pytest.approx(expected)


def test_confidence_interval_of_perfect_rate_equals_wilson_interval():
    expected = binomtest(8, 8).proportion_ci(method="wilson")
    assert metrics.compute_confidence_interval(
        metrics.rank_1, make_outcomes([1] * 8)
    ) == pytest.approx(expected, abs=1e-3)


def test_confidence_interval_is_wider_for_many_probes_of_few_people():
    ranks = [1] * 200 + [2] * 200
    correlated = metrics.compute_confidence_interval(
        metrics.rank_1, make_outcomes(ranks, names=np.arange(400) // 100)
    )
    independent = metrics.compute_confidence_interval(metrics.rank_1, make_outcomes(ranks))
    assert np.ptp(correlated) > 4 * np.ptp(independent)


def test_behind_requires_significant_difference():
    best, slightly_worse, much_worse = (
        make_outcomes([2] * miss_count + [1] * (100 - miss_count)) for miss_count in (40, 41, 48)
    )
    assert metrics.behind(metrics.rank_1, much_worse, best)
    assert not metrics.behind(metrics.rank_1, slightly_worse, best)
    assert not metrics.behind(metrics.rank_1, best, much_worse)
