"""Identifies tracks while they are open. WebSocket sessions and cameras both use this."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from facecone.faces import make_face_set
from facecone.inference.batching import use_live_priority
from facecone.media import Frame
from facecone.pipeline import Pipeline
from facecone.search import Cohort, Decision
from facecone.tracking import Track, Tracker
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.galleries import get_gallery
from facecone_service.services.models import ModelLoader

MAX_DECISIONS = 20
"""After this many, a track's best faces are stable, and a decision adds no false positives."""
FINAL_FPIR_FRACTION = 0.5
"""The fraction of the target FPIR for an ended track. Its earlier decisions share the rest."""


@dataclass(frozen=True)
class TrackDecision:
    track: Track
    decision: Decision
    decision_count: int = 1
    """How many different face sets of this track have been identified."""


def compute_fpir_fraction(decision_number: int) -> float:
    """Return the fraction of the target FPIR for an open track's `decision_number` (from 1).

    Each decision can name an impostor, so with `FINAL_FPIR_FRACTION` they sum to at most 1.
    """
    capped_number = min(decision_number, MAX_DECISIONS)
    return (1 - FINAL_FPIR_FRACTION) / (capped_number * (capped_number + 1))


def scale_fpir(pipeline: Pipeline, fraction: float) -> Pipeline:
    return replace(pipeline, false_name_rate=pipeline.false_name_rate * fraction)


class LiveIdentifier:
    """Tracks and identifies the faces in a sequence of frames.

    Args:
        report_interval: Seconds between reports while no track changes.
        accept_track: Whether to start identifying a track.
    """

    def __init__(
        self,
        store: GalleryStore,
        models: ModelLoader,
        gallery: GalleryRecord,
        report_interval: float = 0,
        accept_track: Callable[[Track], bool] = lambda _: True,
    ) -> None:
        self._store, self._models = store, models
        self._report_interval, self._accept_track = report_interval, accept_track
        self._last_report_time = -math.inf
        self._gallery_version: object = None
        self._index_cohorts: object = None
        self._cohort: Cohort
        """The people of the ended tracks. It is emptied whenever the index empties its own."""
        self._reset_tracker(gallery)

    @use_live_priority()
    def process_frame(self, frame: Frame) -> list[TrackDecision]:
        """Return the open and newly ended tracks, or nothing if no report is due."""
        updated_tracks = self._tracker.update(frame)
        is_due = frame.time - self._last_report_time >= self._report_interval
        if not updated_tracks and not (is_due and self._has_open_tracks):
            return []
        self._last_report_time = frame.time
        return self._identify_tracks(updated_tracks)

    def finish_tracks(self) -> list[TrackDecision]:
        ended_tracks = self._tracker.finish()
        return self._identify_tracks(ended_tracks) if ended_tracks else []

    def _reset_tracker(self, gallery: GalleryRecord) -> None:
        self.gallery, self._tracker = gallery, Tracker(self._models.load_gallery_model(gallery))
        self._has_open_tracks = False
        self._decisions: dict[int, TrackDecision] = {}
        """The latest decision on each track, before identity conflicts are resolved."""

    def _identify_tracks(self, updated_tracks: list[Track]) -> list[TrackDecision]:
        open_tracks = self._tracker.open_tracks
        tracks = [
            track
            for track in (*(track for track in updated_tracks if track.ended), *open_tracks)
            if track.id in self._decisions or self._accept_track(track)
        ]
        with self._store.begin_read(self.gallery) as uow:
            uow.gallery = gallery = get_gallery(uow, self.gallery.name)
            if gallery.weights != self.gallery.weights:  # the open tracks' embeddings are obsolete
                self._reset_tracker(gallery)
                return []
            self.gallery, pipeline = gallery, uow.create_pipeline()
            if self._index_cohorts is not uow.index.cohorts:  # a person has been deleted
                self._index_cohorts = uow.index.cohorts
                self._cohort = pipeline.searcher.create_cohort()
            pipeline = replace(pipeline, cohort=self._cohort)
            version = gallery.epoch, uow.index.revision, gallery.false_name_rate
            is_stale = version != self._gallery_version
            latest = {track.id: self._decide_track(pipeline, track, is_stale) for track in tracks}
            decisions = pipeline.identify_tracks(tracks, lambda track: latest[track.id].decision)
        self._cohort = self._cohort.add_tracks(
            pipeline.searcher.pool_probe(make_face_set(track.faces)).mean
            for track in tracks
            if track.ended
        )
        self._gallery_version, self._has_open_tracks = version, bool(open_tracks)
        self._decisions = {track.id: latest[track.id] for track in tracks if not track.ended}
        return [
            replace(latest[track.id], decision=decision)
            for track, decision in zip(tracks, decisions, strict=True)
        ]

    def _decide_track(self, pipeline: Pipeline, track: Track, is_stale: bool) -> TrackDecision:
        previous = self._decisions.get(track.id)
        has_new_faces = previous is None or previous.track.faces != track.faces
        if previous and not (has_new_faces or is_stale or track.ended):
            return replace(previous, track=track)
        faces = make_face_set(track.faces)
        decision_count = (previous.decision_count if previous else 0) + has_new_faces
        previous_person = previous.decision.person if previous else None
        decision = scale_fpir(pipeline, FINAL_FPIR_FRACTION).identify_faces(faces)
        # Only a new name can add a false positive, so only that needs this decision's own rate.
        if not track.ended and decision.person not in (None, previous_person):
            fraction = compute_fpir_fraction(decision_count)
            decision = scale_fpir(pipeline, fraction).identify_faces(faces)
            if decision.status == "unknown":  # not a stranger: the track may end as known
                decision = replace(decision, status="unclear", reason="near_threshold")
        return TrackDecision(track, decision, decision_count)
