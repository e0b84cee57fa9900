"""The registry of identification methods, by their `--method` names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import get_args

import numpy as np

from facecone import sets
from facecone.arrays import FaceSet, Matrix, normalize_l2
from facecone.errors import InvalidInputError
from facecone.evaluation.baselines import BASELINES, Baseline, compute_baseline_scores
from facecone.search import Calibration, Rerank, Searcher

type Method = Callable[[Sequence[FaceSet], Sequence[FaceSet], Calibration], Matrix]
"""Maps (people, probes, their model's calibration) to scores of shape (n_probes, n_people)."""

MAX_RANK = 10
"""The number of candidates that every method ranks."""
MAX_FULL_SEARCH_PEOPLE = 50
"""In a larger gallery, a set classifier scores only each probe's `MAX_RANK` best candidates."""

_FUSED_METHODS = ("kpa-gaussian", "kpa-polynomial", "kpa-fractional")

# The lambdas defer the import of scikit-learn until a classifier is used.
CLASSIFIERS: Mapping[str, Callable[[], sets.SetClassifier]] = {
    "pcc": lambda: sets.ConeVote(kind="pcc"),
    "epcc": lambda: sets.ConeVote(kind="epcc"),
    "one-class-epcc": lambda: sets.ConeVote(kind="one_class"),
    "linear-svm": lambda: sets.ConeVote(kind="linear_svm"),
    "cascade": lambda: sets.CascadeClassifier(),
    "ahisd": lambda: sets.AHISD(),
    "chisd": lambda: sets.CHISD(),
    # Enrolled people differ in their number of faces, which the published scale would reward.
    "sanp": lambda: sets.SANP(scale_by_size=False),
    "rnp": lambda: sets.RNP(scale_by_size=False),
    "crnp": lambda: sets.CRNP(scale_by_size=False),
    "mmd": lambda: sets.MMD(),
    "msm": lambda: sets.MSM(),
    "cmsm": lambda: sets.CMSM(),
    # Probes have few faces, so all angles but the smallest are noise.
    "kpa-gaussian": lambda: sets.KernelPrincipalAngles("gaussian", angles=1),
    "kpa-polynomial": lambda: sets.KernelPrincipalAngles("polynomial", angles=1),
    "kpa-fractional": lambda: sets.KernelPrincipalAngles("fractional", angles=1),
    "angle-svm": lambda: sets.PrincipalAngleSVM(),
    "manifold-forest": lambda: sets.ManifoldForest(),
    "constrained-forest": lambda: sets.ConstrainedForest(),
    "fusion": lambda: sets.Fusion([CLASSIFIERS[name]() for name in _FUSED_METHODS]),
}


def compute_search_scores(
    rerank: Rerank, people: Sequence[FaceSet], probes: Sequence[FaceSet], calibration: Calibration
) -> Matrix:
    """Return score - threshold for each probe's candidates, as decisions use it; else -inf."""
    searcher = Searcher.from_people(calibration, people)
    scores = np.full((len(probes), len(people)), -np.inf, np.float32)
    for row, probe in zip(scores, probes, strict=True):
        decision = searcher.identify(probe, rerank=rerank, top=MAX_RANK)
        # Clipping makes some scores equal, so the rank breaks ties.
        for rank, candidate in enumerate(decision.candidates):
            row[candidate.person] = candidate.score - decision.threshold - 1e-6 * rank
    return scores


def compute_classifier_scores(
    create_classifier: Callable[[], sets.SetClassifier],
    people: Sequence[FaceSet],
    probes: Sequence[FaceSet],
    calibration: Calibration | None,
) -> Matrix:
    """Apply a set classifier to L2-normalized embeddings. Only the shortlist uses `calibration`."""

    def fit_and_score(person_ids: Iterable[int], batch: Sequence[FaceSet]) -> Matrix:
        train_sets = [normalize_l2(people[person_id].vectors) for person_id in person_ids]
        classifier = create_classifier().fit(train_sets, np.arange(len(train_sets)))
        probe_sets = [normalize_l2(probe.vectors) for probe in batch]
        return classifier.decision_function(probe_sets).astype(np.float32)

    if len(people) <= MAX_FULL_SEARCH_PEOPLE:
        return fit_and_score(range(len(people)), probes)
    similarities = compute_baseline_scores(BASELINES["pooled-cosine"], people, probes, calibration)
    scores = np.full_like(similarities, -np.inf)
    for row, probe_similarities, probe in zip(scores, similarities, probes, strict=True):
        # Sorting by id prevents the baseline's ranking from leaking into the classifier.
        shortlist = np.sort(np.argsort(probe_similarities)[-MAX_RANK:])
        row[shortlist] = fit_and_score(shortlist, [probe])[0]
    return scores


def _make_uncentered_method(baseline: Baseline) -> Method:
    return lambda people, probes, _: compute_baseline_scores(baseline, people, probes)


SEARCH_METHODS: Mapping[str, Method] = {
    f"facecone-{rerank}": partial(compute_search_scores, rerank) for rerank in get_args(Rerank)
}
BASELINE_METHODS: Mapping[str, Method] = {
    **{name: _make_uncentered_method(fn) for name, fn in BASELINES.items()},
    **{f"{name}-centred": partial(compute_baseline_scores, fn) for name, fn in BASELINES.items()},
}
METHODS: Mapping[str, Method] = {
    **SEARCH_METHODS,
    **{name: partial(compute_classifier_scores, factory) for name, factory in CLASSIFIERS.items()},
    **BASELINE_METHODS,
}


def select_methods(names: Sequence[str]) -> dict[str, Method]:
    """Return the named methods (by default `SEARCH_METHODS`), then the baselines.

    The name `all` selects every method.

    Raises:
        InvalidInputError: `unknown_method`.
    """
    choices = [*SEARCH_METHODS, *CLASSIFIERS, "all"]
    for name in names:
        if name not in (*choices, *BASELINE_METHODS):
            detail = f"There is no method {name!r}. Choose from {', '.join(choices)}"
            raise InvalidInputError("unknown_method", detail)
    selected_names = METHODS if "all" in names else [*(names or SEARCH_METHODS), *BASELINE_METHODS]
    return {name: METHODS[name] for name in selected_names}
