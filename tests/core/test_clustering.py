from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage

from facecone import clustering
from facecone.arrays import normalize_l2
from facecone.clustering import UNASSIGNED, ClusteringInput, TimeSpans, cluster_tracks
from facecone.search import Calibration

CALIBRATION = Calibration.create_generic(128)


def make_tracks(person_ids, noise=0.3, **fields):
    rng = np.random.default_rng(0)
    count = len(person_ids)
    identities = rng.standard_normal((1000, 128), np.float32)[person_ids]
    means = normalize_l2(identities + noise * rng.standard_normal(identities.shape, np.float32))
    disjoint_spans = TimeSpans(np.arange(count), np.zeros(count), np.ones(count))
    tracks = ClusteringInput(
        means, np.ones(count), disjoint_spans, np.full(count, UNASSIGNED), np.zeros(count, bool)
    )
    return replace(tracks, **fields)


def to_partition(labels):
    return sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))


def test_cluster_tracks_returns_no_labels_for_empty_input():
    assert len(cluster_tracks(make_tracks([]), CALIBRATION)) == 0


def test_cluster_tracks_matches_scipy_average_linkage_on_one_batch():
    tracks = make_tracks(np.arange(300) % 20, noise=0.75)
    threshold = clustering.compute_link_threshold(CALIBRATION, 300)
    expected = fcluster(linkage(tracks.means, "average", "cosine"), 1 - threshold, "distance")
    assert 20 < len(set(expected)) < 280
    assert to_partition(cluster_tracks(tracks, CALIBRATION)) == to_partition(expected)


def test_cluster_tracks_recovers_identities_across_batches(monkeypatch):
    monkeypatch.setattr(clustering, "_TRACK_BATCH_SIZE", 16)
    monkeypatch.setattr(clustering, "_CLUSTER_BATCH_SIZE", 50)
    person_ids = np.random.default_rng(1).integers(200, size=1000)
    assert to_partition(cluster_tracks(make_tracks(person_ids), CALIBRATION)) == to_partition(
        person_ids
    )


def test_new_track_joins_nearest_of_many_similar_clusters(monkeypatch):
    monkeypatch.setattr(clustering, "_TRACK_BATCH_SIZE", 1)
    tracks = make_tracks(
        [0] * 31, labels=np.append(np.arange(30), UNASSIGNED), is_frozen=np.arange(31) < 30
    )
    tracks.means[30] = tracks.means[17]
    assert [17, 30] in to_partition(cluster_tracks(tracks, CALIBRATION))


def test_find_cooccurring_pairs_agrees_with_brute_force():
    source, start, length = np.random.default_rng(2).integers(0, [[3], [40], [4]], (3, 80))
    end = start + length
    expected = {
        (a, b)
        for a, b in combinations(range(80), 2)
        if source[a] == source[b] and start[a] <= end[b] and start[b] <= end[a]
    }
    pairs = np.sort(TimeSpans(source, start, end).find_cooccurring_pairs().T).tolist()
    assert sorted(map(tuple, pairs)) == sorted(expected)


@pytest.mark.parametrize("batch_size", [1, 512])
def test_cooccurring_tracks_are_not_merged_transitively(monkeypatch, batch_size):
    monkeypatch.setattr(clustering, "_TRACK_BATCH_SIZE", batch_size)
    spans = TimeSpans(np.array([0, 1, 2, 3, 4, 3]), np.zeros(6), np.zeros(6))
    labels = cluster_tracks(make_tracks([0] * 6, spans=spans), CALIBRATION)
    assert labels[3] != labels[5]
    assert len(set(labels)) == 2


@pytest.mark.parametrize(("is_frozen", "expected_count"), [(False, 1), (True, 2)])
def test_frozen_cluster_gains_tracks_but_does_not_merge(is_frozen, expected_count):
    tracks = make_tracks(
        [0] * 4,
        labels=np.array([7, 9, UNASSIGNED, UNASSIGNED]),
        is_frozen=np.array([is_frozen, 0, 0, 0], bool),
    )
    tracks.means[2] = tracks.means[0]
    labels = cluster_tracks(tracks, CALIBRATION)
    assert labels[2] == labels[0]
    assert len(set(labels)) == expected_count


def test_clusters_far_from_new_tracks_are_unchanged():
    tracks = make_tracks([0, 0, 1, 2, 3], labels=np.array([0, 1, 2, 2, UNASSIGNED]))
    assert to_partition(cluster_tracks(tracks, CALIBRATION)) == [[0], [1], [2, 3], [4]]


@pytest.mark.parametrize("total_weight", [0.05, 0.2])
def test_similar_low_weight_tracks_are_not_clustered(total_weight):
    tracks = make_tracks([0] * 20, total_weights=np.full(20, total_weight))
    assert len(set(cluster_tracks(tracks, CALIBRATION))) == 20
