"""False positives and mixed groups among unrecognizable faces, and the cost to real faces.

python -m benchmarks.unrecognizable_faces DATA_DIRECTORY

Each fold's faces are evaluated with a calibration fitted without that fold's people. Every figure
is given without and with the calibration's unrecognizable regions.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.embedding import EmbeddedProtocol, embed_protocol
from benchmarks.false_names import (
    MAX_ERROR_RATE,
    count_decisions,
    generate_leave_one_out_trials,
    make_full_trial,
)
from benchmarks.fit_calibration import (
    embed_calibration_protocols,
    embed_degraded_protocols,
    fit_fold_calibrations,
)
from benchmarks.protocols import assign_fold, build_cctv_protocol
from benchmarks.targets import Targets
from facecone.clustering import UNASSIGNED, ClusteringInput, TimeSpans, cluster_tracks
from facecone.search import Calibration, Searcher
from facecone.search.normalization import EmbeddingNormalizer


def count_unrecognizable(protocol: EmbeddedProtocol, calibrations: list[Calibration]) -> str:
    normalizers = list(map(EmbeddingNormalizer, calibrations))
    is_recognizable = np.concatenate(
        [
            normalizers[assign_fold(name)](faces).is_recognizable
            for name, faces in (*protocol.people.items(), *protocol.tracks)
        ]
    )
    return f"{np.sum(~is_recognizable)} of {len(is_recognizable)} faces are unrecognizable"


def count_grouped(protocol: EmbeddedProtocol, calibrations: list[Calibration]) -> int:
    """Return the number of face sets, all of different people, that share a group."""
    names, face_sets = zip(*protocol.people.items(), *protocol.tracks, strict=True)
    folds, count = np.array(list(map(assign_fold, names))), len(names)
    spans = TimeSpans(np.arange(count), np.zeros(count), np.zeros(count))
    grouped_count = 0
    for fold, calibration in enumerate(calibrations):
        probes = list(map(Searcher(calibration).pool_probe, face_sets))
        tracks = ClusteringInput(
            means=np.stack([probe.mean for probe in probes]),
            total_weights=np.array([probe.total_weight for probe in probes], np.float32),
            spans=spans,
            labels=np.full(count, UNASSIGNED),
            is_frozen=np.zeros(count, bool),
        )
        labels = cluster_tracks(tracks, calibration)
        grouped_count += int(np.sum(np.bincount(labels)[labels[folds == fold]] > 1))
    return grouped_count


def main(data_directory: Path) -> None:
    calibrations = fit_fold_calibrations(data_directory, "sface")
    unfiltered = [item.model_copy(update={"unrecognizable": None}) for item in calibrations]
    cross_camera, same_camera = embed_calibration_protocols(data_directory, "sface")
    cctv = {"cctv": embed_protocol(build_cctv_protocol(data_directory))}
    totals = Counter[str]()
    for kind, protocol in embed_degraded_protocols(data_directory, "sface").items():
        before, after = (
            count_decisions(protocol, [make_full_trial(protocol)], variant)["epcc"]
            for variant in (unfiltered, calibrations)
        )
        totals += after
        print(
            f"{kind}: {count_unrecognizable(protocol, calibrations)}; of {after['impostors']} "
            f"impostors, {before['false_positives']} -> {after['false_positives']} accepted; "
            f"{count_grouped(protocol, unfiltered)} -> {count_grouped(protocol, calibrations)} "
            "in mixed groups"
        )
    with Targets() as targets:
        summary = f"{totals['false_positives']} of {totals['impostors']} impostors accepted"
        targets.check(totals["false_positives"] <= MAX_ERROR_RATE * totals["impostors"], summary)
        for title, protocol in (cctv | cross_camera | same_camera).items():
            trials = (
                [make_full_trial(protocol)]
                if title in cross_camera
                else list(generate_leave_one_out_trials(protocol))
            )
            before, after = (
                count_decisions(protocol, trials, variant)["epcc"]
                for variant in (unfiltered, calibrations)
            )
            targets.check(
                after["correct"] >= before["correct"]
                and after["false_positives"] <= before["false_positives"],
                f"{title}: {count_unrecognizable(protocol, calibrations)}; {before['correct']} -> "
                f"{after['correct']} of {after['mated']} correct; {before['false_positives']} -> "
                f"{after['false_positives']} of {after['impostors']} impostors accepted",
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
