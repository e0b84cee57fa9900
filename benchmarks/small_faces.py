"""Faces of 13 to 26 pixels through `POST /identify`, against the frame-by-frame baselines.

python -m benchmarks.small_faces DATA_DIRECTORY

Each fold's tracks are evaluated with a calibration fitted without that fold's people. A track that
the service rejects, or whose person it failed to enroll, counts as a miss.
"""

import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from fastapi.testclient import TestClient

from benchmarks.embedding import embed_small_faces, embed_unaugmented_people
from benchmarks.fit_calibration import fit_fold_calibrations
from benchmarks.protocols import (
    ImageProtocol,
    PersonImages,
    assign_fold,
    build_small_faces_protocol,
)
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import open_temporary_gallery
from facecone.arrays import FaceSet
from facecone.errors import InvalidInputError
from facecone.evaluation.baselines import BASELINES, compute_baseline_scores
from facecone.evaluation.metrics import (
    IMPOSTOR_RANK,
    Outcomes,
    compute_confidence_interval,
    compute_tpir,
    rank_1,
)
from facecone.search import Calibration
from facecone_service.api.app import create_app

FRAME_BASELINES = ("one-frame", "frame-vote", "best-frame")

type MatchJson = dict[str, Any]


def identify_track(client: TestClient, track: PersonImages) -> MatchJson:
    frames = (cv2.imencode(".png", image)[1].tobytes() for image in track.read_images())
    files = [("files", (f"{index}.png", frame)) for index, frame in enumerate(frames)]
    response = client.post("/v1/galleries/default/identify", files=files)
    if response.status_code == 422:
        return {"status": response.json()["code"], "score": 0, "candidates": []}
    return dict(response.raise_for_status().json())


def run_protocol(
    protocol: ImageProtocol, calibrations: list[Calibration]
) -> list[tuple[str, MatchJson]]:
    """Enroll the people, and return each track's true name and match."""
    matches = []
    with open_temporary_gallery() as gallery:
        for person in protocol.people:
            with suppress(InvalidInputError):
                gallery.enroll_person(person.name, person.paths)
        print(f"{gallery.count_people()} of {len(protocol.people)} people are enrolled")
        services = gallery.services
        with TestClient(
            create_app(services), "http://localhost", client=("127.0.0.1", 1)
        ) as client:
            for fold, calibration in enumerate(calibrations):
                # A calibration change invalidates the previous record.
                record = services.galleries.get_gallery(gallery.record.name)
                services.reindex.change_calibration(record, calibration)
                tracks = (track for track in protocol.tracks if assign_fold(track.name) == fold)
                matches += [(track.name, identify_track(client, track)) for track in tracks]
    return matches


def build_outcomes(matches: list[tuple[str, MatchJson]], enrolled_names: set[str]) -> Outcomes:
    def compute_rank(name: str, match: MatchJson) -> int:
        top_names = [candidate["person"]["name"] for candidate in match["candidates"][:1]]
        return IMPOSTOR_RANK if name not in enrolled_names else 1 if top_names == [name] else 2

    return Outcomes(
        np.array([name for name, _ in matches]),
        np.array([compute_rank(name, match) for name, match in matches]),
        np.array([match["score"] for _, match in matches], float),
    )


def find_best_baseline(
    people: dict[str, FaceSet], tracks: list[tuple[str, FaceSet]]
) -> tuple[float, str]:
    """Return the TPIR and the name of the best of `FRAME_BASELINES`."""
    true_names, face_sets = zip(*tracks, strict=True)

    def evaluate_baseline(name: str) -> float:
        scores = compute_baseline_scores(BASELINES[name], list(people.values()), face_sets)
        return compute_tpir(Outcomes.from_scores(scores, list(people), true_names))

    return max((evaluate_baseline(name), name) for name in FRAME_BASELINES)


def main(data_directory: Path) -> None:
    protocol = build_small_faces_protocol(data_directory)
    calibrations = fit_fold_calibrations(data_directory, "sface")
    matches = run_protocol(protocol, calibrations)
    outcomes = build_outcomes(matches, {person.name for person in protocol.people})
    mated_count, impostor_count = outcomes.mated_count, outcomes.impostor_count
    is_known = np.array([match["status"] == "known" for _, match in matches])
    false_positive_count = int(np.sum(is_known & (outcomes.ranks == IMPOSTOR_RANK)))
    correct_count = int(np.sum(is_known & (outcomes.ranks == 1)))
    misidentified_count = int(is_known.sum()) - false_positive_count - correct_count
    embedded_protocol = embed_small_faces(data_directory)
    baseline_tpir, baseline_name = find_best_baseline(
        embed_unaugmented_people(data_directory), embedded_protocol.tracks
    )
    augmented_tpir, _ = find_best_baseline(embedded_protocol.people, embedded_protocol.tracks)
    print(f"with facecone's enrollment, a frame-by-frame baseline misses {1 - augmented_tpir:.1%}")
    tpir, (low, high) = compute_tpir(outcomes), compute_confidence_interval(compute_tpir, outcomes)
    status_counts = dict(Counter(match["status"] for _, match in matches))
    print(f"statuses: {status_counts}; rank-1 {rank_1(outcomes):.1%}")
    with Targets() as targets:
        targets.check(tpir >= 0.85, f"TPIR {tpir:.1%} ({low:.1%} to {high:.1%}) at 1% FPIR")
        summary = f"{1 - tpir:.1%} missed, against {1 - baseline_tpir:.1%} by {baseline_name}"
        targets.check(1 - tpir <= (1 - baseline_tpir) / 2, summary)
        summary = f"by default: {correct_count} of {mated_count} identified"
        targets.check(correct_count >= 0.75 * mated_count, summary)
        summary = f"by default: {misidentified_count} misidentified"
        targets.check(misidentified_count <= 0.01 * mated_count, summary)
        summary = f"by default: {false_positive_count} of {impostor_count} impostors accepted"
        targets.check(false_positive_count <= 0.01 * impostor_count, summary)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
