"""FPIR and misidentification rate at default settings, by model, reranker and gallery size.

python -m benchmarks.false_names DATA_DIRECTORY [MODEL...]

Each fold's tracks are evaluated with a calibration fitted without that fold's people.
"""

import sys
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

import numpy as np
from scipy.stats import poisson

from benchmarks.embedding import EmbeddedProtocol
from benchmarks.fit_calibration import embed_calibration_protocols, fit_fold_calibrations
from benchmarks.protocols import LFW_DUPLICATES, assign_fold
from benchmarks.targets import Targets
from facecone.arrays import normalize_l2
from facecone.search import (
    DEFAULT_FALSE_NAME_RATE,
    Calibration,
    Decision,
    Rerank,
    Searcher,
    impostor_scores,
)
from facecone.search.normalization import EmbeddingNormalizer

MAX_ERROR_RATE = 0.01
"""The bound on the FPIR, and on the rate at which enrolled people get another person's name."""
SAMPLED_GALLERY_COUNT = 20
TRACKS_PER_GALLERY = 25
"""The number of impostor tracks, and the maximum number of mated tracks."""
MIN_TPIR = {
    ("sface", "small-faces, all"): 0.75,
    ("sface", "nuaa"): 0.95,
    ("sface", "pointing04"): 0.95,
    ("classic", "nuaa-halves"): 0.80,
}

type TrialPlan = tuple[list[str], Sequence[int]]
"""The enrolled names, and the indices of the probe tracks."""


def sample_trials(protocol: EmbeddedProtocol, gallery_size: int) -> Iterator[TrialPlan]:
    """Yield random galleries of people who have a track, with mated and impostor tracks."""
    rng = np.random.default_rng(gallery_size)
    names = np.array([name for name, _ in protocol.tracks])
    for _ in range(SAMPLED_GALLERY_COUNT):
        people = rng.choice(sorted(set(names) & set(protocol.people)), gallery_size, replace=False)
        is_mated = np.isin(names, people)
        impostor_indices = rng.choice(np.flatnonzero(~is_mated), TRACKS_PER_GALLERY, replace=False)
        mated_indices = rng.permutation(np.flatnonzero(is_mated))[:TRACKS_PER_GALLERY]
        yield people.tolist(), [*mated_indices, *impostor_indices]


def make_full_trial(protocol: EmbeddedProtocol) -> TrialPlan:
    return list(protocol.people), range(len(protocol.tracks))


def generate_leave_one_out_trials(protocol: EmbeddedProtocol) -> Iterator[TrialPlan]:
    """Yield the full trial, and then one for each person, in which they are the impostor."""
    yield make_full_trial(protocol)
    for impostor in protocol.people:
        indices = [index for index, (name, _) in enumerate(protocol.tracks) if name == impostor]
        yield [name for name in protocol.people if name != impostor], indices


def count_decisions(
    protocol: EmbeddedProtocol, trials: Iterable[TrialPlan], calibrations: list[Calibration]
) -> dict[str, Counter[str]]:
    """Count outcomes for each reranker, and for verification with an arbitrary impostor claim."""
    counts = {method: Counter[str]() for method in (*get_args(Rerank), "verify")}
    for enrolled_names, track_indices in trials:
        people = [protocol.people[name] for name in enrolled_names]
        tracks = [protocol.tracks[index] for index in track_indices]
        for fold in {assign_fold(name) for name, _ in tracks}:
            searcher = Searcher.from_people(calibrations[fold], people)
            for name, faces in tracks:
                if assign_fold(name) != fold:
                    continue
                true_id = enrolled_names.index(name) if name in enrolled_names else None
                for rerank in get_args(Rerank):
                    decision = searcher.identify(faces, rerank=rerank)
                    counts[rerank].update(_classify_decision(decision, true_id))
                claimed_id = zlib.crc32(name.encode()) % len(people) if true_id is None else true_id
                decision = searcher.verify(faces, claimed_id)
                counts["verify"].update(_classify_decision(decision, true_id))
    return counts


def _classify_decision(decision: Decision, true_id: int | None) -> dict[str, int]:
    is_known = decision.status == "known"
    if true_id is None:
        return {"impostors": 1, "false_positives": is_known}
    is_correct = decision.person == true_id
    return {"mated": 1, "correct": is_correct, "misidentified": is_known and not is_correct}


def check_error_rates(
    targets: Targets, model_name: str, title: str, counts_by_method: dict[str, Counter[str]]
) -> None:
    for method, counts in counts_by_method.items():
        targets.check(
            counts["false_positives"] <= MAX_ERROR_RATE * counts["impostors"]
            and counts["misidentified"] <= MAX_ERROR_RATE * counts["mated"]
            and counts["correct"] >= MIN_TPIR.get((model_name, title), 0) * counts["mated"],
            f"{model_name:8}{title:18}{method:7} {counts['correct']} correct and "
            f"{counts['misidentified']} misidentified of {counts['mated']}; "
            f"{counts['false_positives']} of {counts['impostors']} impostors accepted",
        )


def check_threshold_scaling(
    targets: Targets, protocol: EmbeddedProtocol, calibrations: list[Calibration]
) -> None:
    """Count the real impostor pairs that reach the threshold of each gallery size.

    A gallery of n people may accept FPIR / n of all pairs. Where that is less than one of the
    available pairs, this check can refute the threshold but cannot confirm it.
    """
    tracks = [(name, faces) for name, faces in protocol.tracks if name not in LFW_DUPLICATES]
    fold_scores = [
        impostor_scores.compute_cross_camera_scores(
            calibration,
            protocol.people,
            [track for track in tracks if assign_fold(track[0]) == fold],
        )
        for fold, calibration in enumerate(calibrations)
    ]
    pair_count = sum(map(len, fold_scores))
    for gallery_size in (10**power for power in range(7)):
        thresholds = [
            calibration.crowd.compute_threshold(DEFAULT_FALSE_NAME_RATE, gallery_size)
            for calibration in calibrations
        ]
        accepted_count = sum(
            int((scores >= threshold).sum())
            for scores, threshold in zip(fold_scores, thresholds, strict=True)
        )
        allowed_count = MAX_ERROR_RATE * pair_count / gallery_size
        targets.check(
            accepted_count <= poisson.ppf(0.975, allowed_count),
            f"{gallery_size:>9,} people: threshold {np.mean(thresholds):.3f}; {accepted_count} of "
            f"{pair_count:,} pairs reach it; an FPIR of 1% allows {allowed_count:.2f}",
        )


def check_synthetic_million(
    targets: Targets, protocol: EmbeddedProtocol, calibration: Calibration
) -> None:
    """Check the FPIR against a million templates sampled from a Gaussian fitted to real ones."""
    normalizer, rng = EmbeddingNormalizer(calibration), np.random.default_rng(0)
    templates = np.stack([normalizer(faces).mean for faces in protocol.people.values()])
    impostors = np.stack(
        [normalizer(faces).mean for name, faces in protocol.tracks if name not in protocol.people]
    )
    cholesky_factor = np.linalg.cholesky(np.cov(templates.T)).T.astype(np.float32)
    batch_shape = 20_000, len(cholesky_factor)
    batches = (
        normalize_l2(rng.standard_normal(batch_shape, np.float32) @ cholesky_factor)
        for _ in range(50)
    )
    top_scores = np.max([(batch @ impostors.T).max(axis=0) for batch in batches], axis=0)
    threshold = calibration.crowd.compute_threshold(DEFAULT_FALSE_NAME_RATE, 1_000_000)
    accepted_count = int(np.sum(top_scores >= threshold))
    targets.check(
        accepted_count <= MAX_ERROR_RATE * len(top_scores),
        f"a synthetic million: {accepted_count} of {len(top_scores)} impostors accepted; "
        f"maximum score {top_scores.max():.3f}",
    )


def main(data_directory: Path, model_names: Sequence[str]) -> None:
    with Targets() as targets:
        for model_name in model_names:
            cross_camera, same_camera = embed_calibration_protocols(data_directory, model_name)
            calibrations = fit_fold_calibrations(data_directory, model_name)
            for title, protocol in same_camera.items():
                counts = count_decisions(
                    protocol, generate_leave_one_out_trials(protocol), calibrations
                )
                check_error_rates(targets, model_name, title, counts)
            title, protocol = list(cross_camera.items())[-1]
            trials_by_size = {str(size): [*sample_trials(protocol, size)] for size in (1, 10, 100)}
            for size, trials in (trials_by_size | {"all": [make_full_trial(protocol)]}).items():
                counts = count_decisions(protocol, trials, calibrations)
                check_error_rates(targets, model_name, f"{title}, {size}", counts)
            check_threshold_scaling(targets, protocol, calibrations)
            if model_name == "sface":
                check_synthetic_million(targets, protocol, calibrations[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["sface", "classic"])
