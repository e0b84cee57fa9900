"""Runs methods on the same trials, and aggregates their metrics.

The field names of the dataclasses are the keys of `facecone evaluate --json`.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from facecone.evaluation import metrics
from facecone.evaluation.methods import CLASSIFIERS, MAX_FULL_SEARCH_PEOPLE, MAX_RANK, Method
from facecone.evaluation.metrics import Metric, Outcomes
from facecone.evaluation.trials import Trial
from facecone.search import Calibration, Searcher

COMPARISON_FPIR = 0.01
"""The FPIR at which the methods' TPIRs are compared."""
compute_comparison_tpir: Metric = partial(metrics.compute_tpir, fpir=COMPARISON_FPIR)


@dataclass(frozen=True)
class RateEstimate:
    """A rate in 0..1, and the bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def from_outcomes(cls, metric: Metric, outcomes: Outcomes) -> Self:
        return cls(metric(outcomes), *metrics.compute_confidence_interval(metric, outcomes))

    def __str__(self) -> str:
        return f"{self.value:.1%} ({self.low * 100:.0f}-{self.high * 100:.0f})"


@dataclass(frozen=True)
class MethodResult:
    """The metrics of one method."""

    method: str
    rank_1: RateEstimate
    named_right: RateEstimate
    """The TPIR at `COMPARISON_FPIR`."""
    milliseconds: float
    """CPU time per probe, including enrollment and training, and excluding embedding."""
    shortlisted: bool
    """Whether the method scored only each probe's `MAX_RANK` best candidates."""
    cmc: list[float]
    false_name_rates: list[float]
    """The FPIRs of the DET curve."""
    miss_rates: list[float]
    """The FNIRs of the DET curve."""


@dataclass(frozen=True)
class DecisionCounts:
    """The numbers of probes that the service matches to a person with its default settings."""

    named_right: int
    """Mated probes matched to their mate."""
    wrong_names: int
    """Mated probes matched to another person."""
    false_names: int
    """Impostor probes matched to any person."""


@dataclass(frozen=True)
class Comparison:
    """The results of all methods on one dataset."""

    people: int
    enrolled_tracks: int
    """The number of mated probes, including `missed_tracks`."""
    missed_tracks: int
    """The number of sets with no usable face, which count as misses."""
    stranger_tracks: int
    """The number of impostor probes."""
    false_name_rate: float
    """The FPIR at which `results` give the TPIR."""
    default: DecisionCounts
    results: list[MethodResult]


def compare_methods(
    methods: Mapping[str, Method],
    trials: Sequence[Trial],
    calibration: Calibration,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Comparison:
    """Evaluate each method. `on_progress` receives the completed and total numbers of methods."""
    gallery_size = max(len(trial.people) for trial in trials)
    results = []
    for name, method in methods.items():
        results.append(_summarize_run(name, *run(method, trials, calibration), gallery_size))
        on_progress(len(results), len(methods))
    is_mated = [name in trial.people for trial in trials for name, _ in trial.probes]
    missed_count = sum(len(trial.missed_names) for trial in trials)
    return Comparison(
        people=len({name for trial in trials for name in trial.people}),
        enrolled_tracks=sum(is_mated) + missed_count,
        missed_tracks=missed_count,
        stranger_tracks=len(is_mated) - sum(is_mated),
        false_name_rate=COMPARISON_FPIR,
        default=_count_default_decisions(trials, calibration),
        results=results,
    )


def run(
    method: Method, trials: Sequence[Trial], calibration: Calibration
) -> tuple[Outcomes, float]:
    """Run `method` on all `trials`, and return its outcomes and CPU milliseconds per probe."""
    # A warm-up call keeps the method's lazy imports out of the timing.
    warmup_people = list(trials[0].people.values())[:2]
    method(warmup_people, warmup_people[:1], calibration)
    start_time = time.process_time()
    trial_outcomes = []
    for trial in trials:
        if trial.probes:
            names, probes = zip(*trial.probes, strict=True)
            scores = method(list(trial.people.values()), probes, calibration)
            trial_outcomes.append(Outcomes.from_scores(scores, list(trial.people), names))
    cpu_ms = 1000 * (time.process_time() - start_time) / sum(len(trial.probes) for trial in trials)
    misses = Outcomes.from_misses([*trial.missed_names for trial in trials])
    return Outcomes.concatenate([*trial_outcomes, misses]), cpu_ms


def _count_default_decisions(trials: Sequence[Trial], calibration: Calibration) -> DecisionCounts:
    true_positives = misidentifications = false_positives = 0
    for trial in trials:
        names = list(trial.people)
        searcher = Searcher.from_people(calibration, list(trial.people.values()))
        for name, probe in trial.probes:
            if (person_id := searcher.identify(probe).person) is not None:
                true_positives += names[person_id] == name
                misidentifications += names[person_id] != name and name in trial.people
                false_positives += name not in trial.people
    return DecisionCounts(true_positives, misidentifications, false_positives)


def _summarize_run(name: str, outcomes: Outcomes, cpu_ms: float, gallery_size: int) -> MethodResult:
    fpirs, fnirs = metrics.compute_det_curve(outcomes)
    return MethodResult(
        method=name,
        rank_1=RateEstimate.from_outcomes(metrics.rank_1, outcomes),
        named_right=RateEstimate.from_outcomes(compute_comparison_tpir, outcomes),
        milliseconds=cpu_ms,
        shortlisted=name in CLASSIFIERS and gallery_size > MAX_FULL_SEARCH_PEOPLE,
        cmc=metrics.compute_cmc(outcomes, min(MAX_RANK, gallery_size)).tolist(),
        false_name_rates=fpirs.tolist(),
        miss_rates=fnirs.tolist(),
    )
