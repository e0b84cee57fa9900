"""The accuracy and speed of clustering unnamed tracks.

python -m benchmarks.grouping DATA_DIRECTORY
"""

import resource
import sys
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert

from benchmarks.embedding import embed_protocol, embed_small_faces
from benchmarks.protocols import (
    ImageProtocol,
    PersonImages,
    assign_fold,
    list_people,
    split_recording,
)
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from facecone.arrays import FaceSet, Matrix, normalize_l2
from facecone.clustering import UNASSIGNED, ClusteringInput, TimeSpans, cluster_tracks
from facecone.faces import load_card
from facecone.gallery import calibration_of
from facecone.search import Searcher
from facecone_service.db import tables
from facecone_service.schemas.groups import GroupQuery
from facecone_service.services.clustering import update_groups

TUNING_FOLDS = (0, 1)
"""The clustering constants were tuned on these folds' people."""
BATCH_COUNT = 20
STORED_TRACK_COUNT, ADDED_TRACK_COUNT = 100_000, 200


@dataclass(frozen=True)
class LabeledTrack:
    dataset: str
    person: str
    faces: FaceSet


def build_all_recordings_protocol(dataset_directory: Path) -> ImageProtocol:
    """Every recording of every person is split into tracks; nobody is enrolled."""
    recordings = sorted(dataset_directory.glob("*/*"))
    tracks = [*split_recording(recording.parent.name, recording) for recording in recordings]
    return ImageProtocol(f"{dataset_directory.name}-runs", [], tracks)


def load_tracks(data_directory: Path, model_name: str) -> list[LabeledTrack]:
    people = list_people(data_directory / "lfw")
    photos = [
        PersonImages(name, [path]) for name, paths in people if len(paths) > 1 for path in paths
    ]
    protocols = {
        "lfw": ImageProtocol("each-photo", [], photos),
        "nuaa": build_all_recordings_protocol(data_directory / "nuaa"),
        "pointing04": build_all_recordings_protocol(data_directory / "pointing04"),
    }
    return [
        LabeledTrack(dataset, name, faces)
        for dataset, protocol in protocols.items()
        for name, faces in embed_protocol(protocol, model_name).tracks
    ]


def cluster_incrementally(tracks: Sequence[LabeledTrack], model_name: str) -> NDArray[np.int64]:
    """Return each track's cluster label, after adding the tracks in shuffled batches."""
    calibration = calibration_of(load_card(model_name))
    searcher = Searcher.from_people(calibration, [])
    probes = [searcher.pool_probe(track.faces) for track in tracks]
    means = np.stack([probe.mean for probe in probes])
    total_weights = np.array([probe.total_weight for probe in probes], np.float32)
    order = np.random.default_rng(0).permutation(len(tracks))
    labels = np.full(len(tracks), UNASSIGNED)
    for count in np.linspace(0, len(tracks), BATCH_COUNT + 1).astype(int)[1:]:
        indices = order[:count]
        # Each track has its own source, so that co-occurrence gives no constraint.
        spans = TimeSpans(np.arange(count), np.zeros(count), np.zeros(count))
        batch = ClusteringInput(
            means[indices], total_weights[indices], spans, labels[indices], np.zeros(count, bool)
        )
        labels[indices] = cluster_tracks(batch, calibration)
    return labels


def compute_pairwise_metrics(
    tracks: Sequence[LabeledTrack], labels: list[int], selected_indices: Iterable[int]
) -> tuple[float, float]:
    """Return precision and recall over the pairs of one selected track and any other track."""
    keys = [(track.person, label) for track, label in zip(tracks, labels, strict=True)]
    joint_counts, cluster_sizes = Counter(keys), Counter(labels)
    person_counts = Counter(track.person for track in tracks)
    pair_counts = [
        (joint_counts[person, label] - 1, person_counts[person] - 1, cluster_sizes[label] - 1)
        for person, label in (keys[index] for index in selected_indices)
    ]
    correct_pairs, true_pairs, predicted_pairs = np.sum(pair_counts, 0)
    return correct_pairs / predicted_pairs if predicted_pairs else 1.0, correct_pairs / true_pairs


def check_accuracy(targets: Targets, data_directory: Path, model_name: str) -> None:
    tracks = load_tracks(data_directory, model_name)
    labels = cluster_incrementally(tracks, model_name).tolist()
    for dataset in ("all", "lfw", "nuaa", "pointing04"):
        indices = [
            index
            for index, track in enumerate(tracks)
            if dataset in ("all", track.dataset) and assign_fold(track.person) not in TUNING_FOLDS
        ]
        precision, recall = compute_pairwise_metrics(tracks, labels, indices)
        person_count = len({tracks[index].person for index in indices})
        targets.check(
            precision >= 0.99 and (recall >= 0.9 or model_name == "classic"),
            f"{model_name}, {dataset}, {len(indices)} tracks of {person_count} held-out people: "
            f"precision {precision:.4f}, recall {recall:.3f}",
        )


def check_low_quality_tracks(targets: Targets, data_directory: Path) -> None:
    """Cluster single frames of faces 13 to 26 pixels wide, each of a different person."""
    tracks = [
        LabeledTrack("lfw", name, FaceSet(faces.vectors[:1], faces.quality[:1]))
        for name, faces in embed_small_faces(data_directory).tracks
    ]
    sizes = np.bincount(cluster_incrementally(tracks, "sface"))
    targets.check(
        sizes.max() <= 3,
        f"{len(tracks)} low-quality tracks of different people: {sizes[sizes > 1].sum()} share a "
        f"group; the largest group has {sizes.max()}",
    )


def measure_grouping_time(gallery: TemporaryGallery, means: Matrix, first_id: int) -> float:
    """Store pending tracks, each overlapping the next; return the CPU seconds to group them."""
    store, track_ids = gallery.services.store, range(first_id, first_id + len(means))
    track_columns = {"gallery_id": gallery.record.id, "camera_id": 1, "source_hash": ""}
    track_columns |= {"recorded": 0, "archived": True, "ended": True, "boxes": bytes(400)}
    match_columns = {"decision": {}, "status": "unknown", "reason": "no_match", "to_group": True}
    with store.begin_write(gallery.record) as uow:
        uow.execute(
            insert(tables.tracks).values(track_columns),
            [{"id": track_id, "start": track_id, "end": track_id + 1} for track_id in track_ids],
        )
        uow.execute(
            insert(tables.matches).values(match_columns),
            [{"track_id": track_id} for track_id in track_ids],
        )
        encoded_means = zip(track_ids, map(bytes, means.astype("<f2")), strict=True)
        uow.execute(
            insert(tables.summaries).values(evidence=1),
            [{"track_id": track_id, "mean": mean} for track_id, mean in encoded_means],
        )
    start = time.process_time()
    update_groups(store, gallery.record)
    return time.process_time() - start


def check_speed(targets: Targets, person_count: int) -> None:
    """Group tracks sampled around `person_count` random vectors, in a SQLite store."""
    rng = np.random.default_rng(0)
    identities = rng.standard_normal((person_count, 128), np.float32)
    means = identities[rng.integers(person_count, size=STORED_TRACK_COUNT + ADDED_TRACK_COUNT)]
    del identities  # would count toward the peak memory
    means = normalize_l2(means + 0.6 * rng.standard_normal(means.shape, np.float32))
    with open_temporary_gallery() as gallery:
        with gallery.services.store.begin_write(gallery.record) as uow:
            camera = {"gallery_id": gallery.record.id, "name": "door", "url": "", "options": {}}
            uow.execute(insert(tables.cameras), camera)
        initial_seconds = measure_grouping_time(gallery, means[:STORED_TRACK_COUNT], 1)
        update_seconds = measure_grouping_time(
            gallery, means[STORED_TRACK_COUNT:], STORED_TRACK_COUNT + 1
        )
        start = time.process_time()
        gallery.services.groups.list_groups(gallery.record, GroupQuery())
        page_seconds = time.process_time() - start
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    targets.check(
        initial_seconds < 40 and update_seconds < 1 and peak_megabytes < 1000,
        f"{STORED_TRACK_COUNT} tracks of {person_count} people: {initial_seconds:.1f} s initially, "
        f"{update_seconds:.2f} s for {ADDED_TRACK_COUNT} more, {page_seconds:.2f} s for a page; "
        f"peak memory {peak_megabytes:.0f} MB",
    )


def main(data_directory: Path) -> None:
    with Targets() as targets:
        for person_count in (5_000, STORED_TRACK_COUNT):
            check_speed(targets, person_count)
        for model_name in ("sface", "classic"):
            check_accuracy(targets, data_directory, model_name)
        check_low_quality_tracks(targets, data_directory)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
