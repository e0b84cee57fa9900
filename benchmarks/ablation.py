"""The contribution of each search stage, and the default method against simple baselines.

python -m benchmarks.ablation DATA_DIRECTORY [MODEL...]

Each fold's tracks are evaluated with a calibration fitted without that fold's people.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.embedding import EmbeddedProtocol
from benchmarks.fit_calibration import embed_calibration_protocols, fit_fold_calibrations
from benchmarks.protocols import assign_fold
from benchmarks.targets import Targets
from facecone.arrays import FaceSet, Matrix
from facecone.evaluation.baselines import BASELINES, Baseline, compute_baseline_scores
from facecone.evaluation.metrics import Outcomes, behind, compute_tpir, rank_1
from facecone.search import Calibration, Rerank, Searcher
from facecone.search.searcher import RESCORE_COUNT

type Scorer = Callable[[list[FaceSet], list[FaceSet], Calibration], Matrix]
"""Takes people and tracks, and returns scores of shape (n_tracks, n_people)."""


def score_with_cascade(
    people: list[FaceSet], tracks: list[FaceSet], calibration: Calibration, rerank: Rerank = "epcc"
) -> Matrix:
    searcher = Searcher.from_people(calibration, people)
    scores = np.full((len(tracks), len(people)), -1, np.float32)
    for row, track in zip(scores, tracks, strict=True):
        for candidate in searcher.identify(track, rerank=rerank, top=RESCORE_COUNT).candidates:
            row[candidate.person] = candidate.score
    return scores


def override_calibration(get_overrides: Callable[[Calibration], Mapping[str, object]]) -> Scorer:
    """Return the cascade's scorer, with some fields of the calibration replaced."""
    return lambda people, tracks, calibration: score_with_cascade(
        people, tracks, calibration.model_copy(update=get_overrides(calibration))
    )


def override_norm_bins(calibration: Calibration, **fields: object) -> dict[str, object]:
    return {"grades": tuple(norm_bin.model_copy(update=fields) for norm_bin in calibration.grades)}


def make_baseline_scorer(baseline: Baseline, is_centered: bool) -> Scorer:
    return lambda people, tracks, calibration: compute_baseline_scores(
        baseline, people, tracks, calibration if is_centered else None
    )


ABLATIONS: dict[str, Scorer] = {
    "no centers": override_calibration(
        lambda calibration: override_norm_bins(
            calibration, centre=(0.0,) * calibration.embedding_dim
        )
    ),
    "no common directions": override_calibration(lambda _: {"common_directions": ()}),
    "no weights by norm": override_calibration(
        lambda calibration: override_norm_bins(calibration, weight=1.0) | {"norm_exponent": 0}
    ),
    "no consensus": override_calibration(lambda _: {"agreement": -1.0}),
    "no nearest faces": override_calibration(
        lambda _: {"nearest_handicap": 1.0, "mean_handicap": 0.0}
    ),
    "rerank=none": partial(score_with_cascade, rerank="none"),
    "rerank=forest": partial(score_with_cascade, rerank="forest"),
}
BASELINE_SCORERS = {
    name + (", centred" if is_centered else ""): make_baseline_scorer(baseline, is_centered)
    for name, baseline in BASELINES.items()
    for is_centered in (False, True)
}


def generate_galleries(protocol: EmbeddedProtocol, fold: int) -> Iterator[list[str]]:
    """Yield all names and, if the protocol has no impostors, the names outside `fold`."""
    yield list(protocol.people)
    if all(name in protocol.people for name, _ in protocol.tracks):
        yield [name for name in protocol.people if assign_fold(name) != fold]


def evaluate_scorer(
    scorer: Scorer, protocol: EmbeddedProtocol, calibrations: list[Calibration]
) -> Outcomes:
    outcomes = []
    for fold, calibration in enumerate(calibrations):
        tracks = [(name, faces) for name, faces in protocol.tracks if assign_fold(name) == fold]
        if not tracks:
            continue
        for enrolled_names in generate_galleries(protocol, fold):
            people = [protocol.people[name] for name in enrolled_names]
            scores = scorer(people, [faces for _, faces in tracks], calibration)
            outcomes.append(
                Outcomes.from_scores(scores, enrolled_names, [name for name, _ in tracks])
            )
    return Outcomes.concatenate(outcomes)


def check_against_baselines(
    targets: Targets, title: str, protocol: EmbeddedProtocol, calibrations: list[Calibration]
) -> None:
    default = evaluate_scorer(score_with_cascade, protocol, calibrations)
    baselines = {
        name: evaluate_scorer(scorer, protocol, calibrations)
        for name, scorer in BASELINE_SCORERS.items()
    }
    for metric_name, metric in (("rank-1", rank_1), ("TPIR", compute_tpir)):
        best_name = max(baselines, key=lambda name: metric(baselines[name]))
        best_baseline = baselines[best_name]
        summary = (
            f"{title} {metric_name}: {metric(default):.1%}; {best_name} {metric(best_baseline):.1%}"
        )
        targets.check(not behind(metric, default, best_baseline), summary)


def print_ablations(
    title: str, protocol: EmbeddedProtocol, calibrations: list[Calibration]
) -> None:
    for name, scorer in ABLATIONS.items():
        outcomes = evaluate_scorer(scorer, protocol, calibrations)
        print(f"       {title} {name}: {rank_1(outcomes):.1%} / {compute_tpir(outcomes):.1%}")


def main(data_directory: Path, model_names: list[str]) -> None:
    with Targets() as targets:
        for model_name in model_names:
            cross_camera, same_camera = embed_calibration_protocols(data_directory, model_name)
            calibrations = fit_fold_calibrations(data_directory, model_name)
            for title, protocol in (same_camera | cross_camera).items():
                check_against_baselines(targets, f"{model_name} {title}", protocol, calibrations)
                if title in ("small-faces", "pointing04"):
                    print_ablations(f"{model_name} {title}", protocol, calibrations)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["sface", "classic"])
