"""Open-set identification metrics and their confidence intervals.

A probe is mated if its person is enrolled, and an impostor otherwise. TPIR is the fraction of mated
probes whose mate is first and above the threshold, and FNIR is 1 - TPIR. FPIR is the fraction of
impostor probes with any candidate above the threshold.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Matrix
from facecone.sets.subspaces import Doubles, Indices

type Interval = tuple[float, float]
"""The lower and upper bounds of a 95% confidence interval."""

IMPOSTOR_RANK = 0
MISSED_RANK = np.iinfo(np.intp).max
"""The rank of a mated probe that has no usable face."""
BOOTSTRAP_SAMPLES = 1000
_Z = 1.96


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One method's result on each probe. Shapes are (n_probes,)."""

    names: NDArray[np.str_]
    """The ground-truth identity."""
    ranks: Indices
    """The mate's rank among the candidates, from 1, or `IMPOSTOR_RANK` or `MISSED_RANK`."""
    scores: Doubles
    """The top candidate's score."""

    @classmethod
    def from_scores(cls, scores: Matrix, people: Sequence[str], probes: Sequence[str]) -> Self:
        """Rank `scores`, shape (n_probes, n_people), given both axes' names. A tie ranks last."""
        scores = np.where(np.isnan(scores), -np.inf, scores)
        columns = {name: column for column, name in enumerate(people)}
        ranks = [
            np.sum(row >= row[columns[name]]) if name in columns else IMPOSTOR_RANK
            for name, row in zip(probes, scores, strict=True)
        ]
        return cls(np.array(probes), np.array(ranks, np.intp), scores.max(axis=1).astype(float))

    @classmethod
    def from_misses(cls, names: Sequence[str]) -> Self:
        """Create the outcomes of mated probes that have no usable face."""
        count = len(names)
        return cls(np.array(names, str), np.full(count, MISSED_RANK), np.full(count, -np.inf))

    @classmethod
    def concatenate(cls, batches: Sequence[Outcomes]) -> Self:
        return cls(
            np.concatenate([batch.names for batch in batches]),
            np.concatenate([batch.ranks for batch in batches]),
            np.concatenate([batch.scores for batch in batches]),
        )

    def __getitem__(self, indices: Indices) -> Outcomes:
        return Outcomes(self.names[indices], self.ranks[indices], self.scores[indices])

    @property
    def mated_count(self) -> int:
        return int(np.count_nonzero(self.ranks != IMPOSTOR_RANK))

    @property
    def impostor_count(self) -> int:
        return len(self.ranks) - self.mated_count


type Metric = Callable[[Outcomes], float]


def rank_1(outcomes: Outcomes) -> float:
    """Return the rank-1 identification rate: the fraction of mated probes whose mate is first."""
    return float(compute_cmc(outcomes, 1)[0])


def compute_cmc(outcomes: Outcomes, max_rank: int) -> Doubles:
    """Return the cumulative match characteristic at ranks 1 to `max_rank`, shape (max_rank,)."""
    counts = np.bincount(outcomes.ranks[outcomes.ranks <= max_rank], minlength=max_rank + 1)[1:]
    return np.asarray(counts.cumsum() / outcomes.mated_count)


def compute_tpir(outcomes: Outcomes, fpir: float = 0.01) -> float:
    """Return the TPIR at the lowest threshold whose FPIR is at most `fpir`."""
    fpirs, fnirs = compute_det_curve(outcomes)
    return float(1 - fnirs[fpirs <= fpir][-1])


def compute_det_curve(outcomes: Outcomes) -> tuple[Doubles, Doubles]:
    """Return the detection error tradeoff: FPIRs from 0 to 1, and the minimum FNIR at each."""
    impostor_scores = np.sort(outcomes.scores[outcomes.ranks == IMPOSTOR_RANK])
    mate_scores = np.sort(outcomes.scores[outcomes.ranks == 1])
    thresholds = np.append(np.unique(impostor_scores)[::-1], -np.inf)
    false_positives, true_positives = (
        len(scores) - np.searchsorted(scores, thresholds, side="right")
        for scores in (impostor_scores, mate_scores)
    )
    return false_positives / max(len(impostor_scores), 1), 1 - true_positives / outcomes.mated_count


def compute_confidence_interval(metric: Metric, outcomes: Outcomes) -> Interval:
    """Bootstrap over people, and widen to Wilson's interval, which is nonzero at 0% and 100%."""
    low, high = _bootstrap_interval(lambda rows: metric(outcomes[rows]), outcomes)
    rate, count = metric(outcomes), outcomes.mated_count
    center = rate * count + _Z**2 / 2
    radius = _Z * math.sqrt(rate * (1 - rate) * count + _Z**2 / 4)
    wilson_low, wilson_high = ((center + sign * radius) / (count + _Z**2) for sign in (-1, 1))
    return min(low, max(wilson_low, 0)), max(high, min(wilson_high, 1))


def difference(metric: Metric, first: Outcomes, second: Outcomes) -> Interval:
    """Return a paired bootstrap interval of metric(first) - metric(second).

    Raises:
        ValueError: If the outcomes are not on the same probes.
    """
    if not np.array_equal(first.names, second.names):
        raise ValueError("first and second must be outcomes on the same probes")
    return _bootstrap_interval(lambda rows: metric(first[rows]) - metric(second[rows]), first)


def behind(metric: Metric, first: Outcomes, second: Outcomes) -> bool:
    """Return whether `first` is significantly worse: the interval of `difference` is below 0."""
    return difference(metric, first, second)[1] < 0


def _bootstrap_interval(statistic: Callable[[Indices], float], outcomes: Outcomes) -> Interval:
    """Resample whole people, because the outcomes of one person's probes are correlated."""
    names, person_ids = np.unique(outcomes.names, return_inverse=True)
    rng, values = np.random.default_rng(0), []
    for _ in range(BOOTSTRAP_SAMPLES):
        draws = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        rows = np.repeat(np.arange(len(person_ids)), draws[person_ids])
        if (outcomes.ranks[rows] != IMPOSTOR_RANK).any():
            values.append(statistic(rows))
    low, high = np.percentile(np.asarray(values, float), [2.5, 97.5])
    return float(low), float(high)
