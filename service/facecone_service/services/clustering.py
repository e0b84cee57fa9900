"""Assigns pending tracks to groups. Clustering runs on a snapshot, without the write lock."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from facecone.clustering import UNASSIGNED, cluster_tracks
from facecone_service.db.database import split_write_batches
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.clustering import ClusteringRepository, GroupFingerprint
from facecone_service.db.repositories.groups import GroupRepository

_CLUSTERS_PER_TRANSACTION = 500


@dataclass
class _Cluster:
    """Pending tracks and existing groups that become one group."""

    track_ids: list[int] = field(default_factory=list)
    groups: dict[int, GroupFingerprint] = field(default_factory=dict)


def update_groups(store: GalleryStore, gallery: GalleryRecord) -> None:
    """Delete the empty groups, and assign every pending track to a group."""
    with store.begin_read(gallery) as uow:
        has_empty_groups = ClusteringRepository(uow).has_empty_groups()
    if has_empty_groups:
        with store.begin_write(gallery) as uow:
            ClusteringRepository(uow).delete_empty_groups()
    for clusters in split_write_batches(
        _compute_clusters(store, gallery), _CLUSTERS_PER_TRANSACTION
    ):
        with store.begin_write(gallery) as uow:
            _store_clusters(uow, clusters)


def _compute_clusters(store: GalleryStore, gallery: GalleryRecord) -> list[_Cluster]:
    """Return the clusters that contain a pending track, or that merge existing groups."""
    calibration = store.get_index(gallery).calibration
    with store.begin_read(gallery) as uow:
        snapshot = ClusteringRepository(uow).load_input(calibration.embedding_dim)
    if snapshot is None:
        return []
    track_ids, tracks = snapshot
    labels = cluster_tracks(tracks, calibration)
    first_members = np.unique(tracks.labels, return_index=True)[1][1:]  # UNASSIGNED sorts first
    merged_labels = np.flatnonzero(np.bincount(labels[first_members]) > 1)
    is_changed = np.isin(labels, np.union1d(labels[tracks.labels == UNASSIGNED], merged_labels))
    columns = labels, np.array(track_ids), tracks.labels, tracks.is_frozen
    clusters: defaultdict[int, _Cluster] = defaultdict(_Cluster)
    for label, track_id, group_id, is_frozen in np.column_stack(columns)[is_changed].tolist():
        cluster = clusters[label]
        if group_id == UNASSIGNED:
            cluster.track_ids.append(track_id)
        else:
            size, id_sum, _ = cluster.groups.get(group_id, (0, 0, False))
            cluster.groups[group_id] = size + 1, id_sum + track_id, bool(is_frozen)
    return list(clusters.values())


def _store_clusters(uow: GalleryUnitOfWork, clusters: Sequence[_Cluster]) -> None:
    """Store the clusters whose members are unchanged since the snapshot. The rest stay pending."""
    repository = ClusteringRepository(uow)
    pending_ids = repository.find_pending_ids([*cluster.track_ids for cluster in clusters])
    fingerprints = repository.get_fingerprints([*cluster.groups for cluster in clusters])
    clusters = [
        cluster
        for cluster in clusters
        if pending_ids.issuperset(cluster.track_ids)
        and cluster.groups.items() <= fingerprints.items()
    ]
    new_ids = iter(repository.insert_groups(sum(not cluster.groups for cluster in clusters)))
    group_by_track: dict[int, int] = {}
    for cluster in clusters:
        ids_by_size = sorted(cluster.groups, key=cluster.groups.__getitem__, reverse=True)
        target_id, *source_ids = ids_by_size or [next(new_ids)]
        if source_ids:
            GroupRepository(uow).merge_groups(target_id, source_ids)
        group_by_track |= dict.fromkeys(cluster.track_ids, target_id)
    repository.assign_tracks(group_by_track)
