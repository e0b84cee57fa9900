"""Stores one camera's identified tracks, and the events that they cause."""

import secrets
from dataclasses import dataclass, replace

from facecone.media import Frame
from facecone.search import Decision
from facecone.tracking import Track
from facecone_service.db.gallery_store import GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.events import EventRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.serialization import decode_boxes
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.events import EventKind
from facecone_service.services.live_identification import LiveIdentifier, TrackDecision
from facecone_service.services.matching import match_tracks
from facecone_service.services.track_snapshots import Snapshot, SnapshotSelector

MIN_STRANGER_SECONDS = 1.5
"""An open track must be this long to cause a `stranger` event, as its first view may be poor."""


@dataclass(frozen=True)
class _TrackReport:
    """A track's state at one moment, from which its events are derived."""

    decision: Decision
    timed_box: list[float]
    """The time at which the face was last seen, and its box."""
    duration: float
    is_ended: bool
    snapshot: Snapshot | None = None


@dataclass
class _TrackEventState:
    """What has been stored and announced for an open track."""

    row_id: int | None = None
    person_id: int | None = None
    was_named: bool = False
    was_stranger: bool = False
    is_suppressed: bool = False
    """Its person is in the cooldown period, so it causes no events."""
    is_deleted: bool = False
    """Its row was erased, or closed by another process, and must not be written again."""

    def get_event_kind(self, report: _TrackReport) -> EventKind | None:
        if report.decision.person != self.person_id:
            return "changed" if self.was_named else "known"
        is_long_enough = report.is_ended or report.duration >= MIN_STRANGER_SECONDS
        is_stranger = report.decision.status == "unknown" and is_long_enough
        return "stranger" if is_stranger and not (self.was_named or self.was_stranger) else None

    def apply_event(self, kind: EventKind, person_id: int | None) -> None:
        self.person_id = person_id
        self.was_named |= person_id is not None and not self.is_suppressed
        self.was_stranger |= kind == "stranger"


class EventRecorder:
    """Takes every frame of one camera, from one thread, with times in Unix seconds.

    An ended track's events give the decision that the archive stores, so the two agree.

    Args:
        cooldown: Seconds before a person is announced again.
        retention_seconds: How long the tracks and their events are kept.
    """

    def __init__(
        self,
        store: GalleryStore,
        identifier: LiveIdentifier,
        camera_id: int,
        cooldown: float,
        retention_seconds: float,
    ) -> None:
        self._store, self._identifier, self._camera_id = store, identifier, camera_id
        self._cooldown, self._retention_seconds = cooldown, retention_seconds
        self._close_abandoned_tracks()

    def process_frame(self, frame: Frame) -> None:
        fingerprint = self._identifier.gallery.weights
        self._snapshots.add_frame(frame)
        self._record_results(self._identifier.process_frame(frame))
        if self._identifier.gallery.weights != fingerprint:
            self._close_abandoned_tracks()

    def finish_tracks(self) -> None:
        self._record_results(self._identifier.finish_tracks())

    def _record_results(self, results: list[TrackDecision]) -> None:
        for result in results:
            track = result.track
            state = self._states.setdefault(track.id, _TrackEventState())
            report = _TrackReport(
                result.decision,
                track.boxes[-1].tolist(),
                track.end - track.start,
                track.ended,
                self._snapshots.select_snapshot(track),
            )
            if (track.ended or state.get_event_kind(report)) and not state.is_deleted:
                with self._store.begin_write(self._identifier.gallery) as uow:
                    self._record_report(uow, track, report, state)
            if track.ended:
                del self._states[track.id]

    def _record_report(
        self, uow: GalleryUnitOfWork, track: Track, report: _TrackReport, state: _TrackEventState
    ) -> None:
        if state.row_id is None:
            state.row_id = TrackRepository(uow).insert_track(
                track,
                source_hash=secrets.token_hex(16),  # no other track has the same content
                camera_id=self._camera_id,
                recorded=track.start,
                archived=True,
                expires=track.start + self._retention_seconds,
            )
        elif not TrackRepository(uow).update_open_track(state.row_id, track):
            state.is_deleted = True
            return
        if not track.ended:
            self._store_events(uow, report, state)
            return
        match_tracks(uow, [state.row_id])
        # The archive cannot see a conflict with an open track until that track ends too.
        if report.decision.reason != "shared_frame":
            report = replace(report, decision=EventRepository(uow).get_final_decision(state.row_id))
        self._store_events(uow, report, state)
        self._announce_conflicts(uow, state.row_id, track.start)

    def _store_events(
        self, uow: GalleryUnitOfWork, report: _TrackReport, state: _TrackEventState
    ) -> None:
        person_id, min_time = report.decision.person, report.timed_box[0] - self._cooldown
        if kind := state.get_event_kind(report):
            # A `stranger` event is always retracted; a suppressed name needs no retraction.
            state.is_suppressed = (kind == "known" and not state.was_stranger) and (
                person_id is None
                or EventRepository(uow).is_announced_since(self._camera_id, person_id, min_time)
            )
            state.apply_event(kind, person_id)
            if not state.is_suppressed:
                self._insert_event(uow, kind, state.row_id, report)
        if report.is_ended and not state.is_suppressed:
            self._insert_event(uow, "ended", state.row_id, replace(report, snapshot=None))

    def _announce_conflicts(self, uow: GalleryUnitOfWork, ended_id: int, start: float) -> None:
        """Announce the earlier tracks that won or lost a name when the track `ended_id` ended."""
        for row in EventRepository(uow).find_misreported_tracks(self._camera_id, start):
            if row.id != ended_id:
                self._insert_event(uow, "changed", row.id, _read_final_report(uow, row))

    def _insert_event(
        self, uow: GalleryUnitOfWork, kind: EventKind, track_id: int | None, report: _TrackReport
    ) -> None:
        (time, *last_box), snapshot = report.timed_box, report.snapshot
        EventRepository(uow).insert_row(
            camera_id=self._camera_id,
            track_id=track_id,
            kind=kind,
            time=time,
            person_id=report.decision.person,
            score=report.decision.score,
            box=[round(edge, 1) for edge in (snapshot.box if snapshot else last_box)],
            snapshot=snapshot and snapshot.jpeg,
            frame_size=snapshot and snapshot.frame_size,
        )

    def _close_abandoned_tracks(self) -> None:
        """End the tracks that a crashed process, or a change of model, left open."""
        self._states: dict[int, _TrackEventState] = {}
        self._snapshots = SnapshotSelector()
        with self._store.begin_write(self._identifier.gallery) as uow:
            rows = TrackRepository(uow).close_open_tracks(self._camera_id)
            match_tracks(uow, [row.id for row in rows])
            for row in rows:
                state = _TrackEventState(row.id)
                for kind, person_id in EventRepository(uow).list_announcements(row.id):
                    state.apply_event(kind, person_id)
                self._store_events(uow, _read_final_report(uow, row), state)


def _read_final_report(uow: GalleryUnitOfWork, track_row: Record) -> _TrackReport:
    decision = EventRepository(uow).get_final_decision(track_row.id)
    timed_box = decode_boxes(track_row.boxes)[-1].tolist()
    return _TrackReport(decision, timed_box, track_row.end - track_row.start, is_ended=True)
