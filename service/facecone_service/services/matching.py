"""Runs the pipeline on stored tracks, with users' corrections, and stores the decisions."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import batched

from facecone.pipeline import Pipeline, resolve_conflicts
from facecone.search import Decision
from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.cohorts import CohortRepository
from facecone_service.db.repositories.corrections import CorrectionRepository
from facecone_service.db.repositories.matches import MatchRepository, decode_independent_decision
from facecone_service.db.repositories.track_embeddings import (
    TrackEmbeddingRepository,
    decode_track_embeddings,
)
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.serialization import group_rows, read_track_faces
from facecone_service.db.unit_of_work import Record
from facecone_service.services.live_identification import FINAL_FPIR_FRACTION, scale_fpir

MATCH_BATCH_SIZE = 200


def match_tracks(
    uow: GalleryUnitOfWork, track_ids: Sequence[int], excluded_person_ids: Collection[int] = ()
) -> None:
    """Identify these ended tracks, among all people but `excluded_person_ids`.

    If they extend a scan's cohort, its earlier tracks are identified again, so that the scan's
    result does not depend on its checkpoints.
    """
    cohorts, dependent_ids = CohortRepository(uow), set[int]()
    for batch in batched(track_ids, MATCH_BATCH_SIZE):
        if new_ids := cohorts.find_unpooled_ids(batch):
            searcher = uow.create_pipeline().searcher
            TrackEmbeddingRepository(uow).insert_missing(searcher, read_track_faces(uow, new_ids))
            dependent_ids.update(cohorts.find_dependent_ids(new_ids))
    for batch in batched(sorted({*track_ids, *dependent_ids}), MATCH_BATCH_SIZE):
        face_sets = read_track_faces(uow, batch)
        tracks = TrackRepository(uow).find_ended_rows(batch)
        pipelines = create_source_pipelines(uow, tracks)
        decisions = {}
        for track_id, rows in CorrectionRepository(uow).find_by_track(tracks).items():
            # After a merge, one person may be both confirmed and rejected: confirmation wins.
            rows.sort(key=lambda row: row.is_person)
            corrections = {row.person_id: row.is_person for row in rows}
            corrections |= dict.fromkeys(excluded_person_ids, False)
            faces = face_sets.get(track_id)
            decisions[track_id] = pipelines[track_id].identify_corrected(faces, corrections)
        store_decisions(uow, decisions)


def create_source_pipelines(
    uow: GalleryUnitOfWork, tracks: Sequence[Record]
) -> dict[int, Pipeline]:
    """Return, by track id, a pipeline with the cohort and the FPIR of the track's source."""
    gallery_pipeline, cohorts = uow.create_pipeline(), CohortRepository(uow)
    pipelines: dict[int, Pipeline] = {}
    for camera_id, camera_tracks in group_rows(tracks, "camera_id").items():
        for scan_id, source_tracks in group_rows(camera_tracks, "scan_id").items():
            if camera_id is None:
                pipeline, rows = gallery_pipeline, cohorts.find_scan_rows(scan_id)
            else:
                # A camera's track spent the rest of the FPIR on its decisions while it was open.
                pipeline = scale_fpir(gallery_pipeline, FINAL_FPIR_FRACTION)
                rows = cohorts.find_camera_rows(camera_id, max(row.end for row in source_tracks))
            means = decode_track_embeddings([row.mean for row in rows]) if rows else ()
            pipeline = replace(pipeline, cohort=pipeline.searcher.create_cohort(means))
            pipelines |= {track.id: pipeline for track in source_tracks}
    return pipelines


def store_decisions(uow: GalleryUnitOfWork, decisions: Mapping[int, Decision]) -> None:
    """Store decisions by track id, and resolve their conflicts with the stored tracks' names."""
    if not decisions:
        return
    matches, changed_ids = MatchRepository(uow), list(decisions)
    person_ids = matches.replace_decisions(decisions)
    competing_rows = matches.find_conflicting_rows(decisions, person_ids) if person_ids else ()
    for rows in group_rows(competing_rows, "source_id").values():
        resolved_decisions = resolve_conflicts(rows, list(map(decode_independent_decision, rows)))
        for row, decision in zip(rows, resolved_decisions, strict=True):
            if decision.person != row.person_id:
                matches.update_resolution(row.track_id, decision)
                changed_ids.append(row.track_id)
    matches.queue_for_clustering(changed_ids)
