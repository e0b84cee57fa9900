"""Joins tracks across chunk boundaries."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from facecone.faces import Model
from facecone.tracking.association import (
    find_replaced_tracklets,
    is_identity_switch,
    reidentify_face,
)
from facecone.tracking.boxes import compute_iou
from facecone.tracking.config import TrackerConfig
from facecone.tracking.tracklet import Tracklet
from facecone.tracking.tracks import Track


class TrackStitcher:
    """Continues the `open_tracks` of one chunk with the tracks of the next, and renumbers them.

    No decision depends on a track's id or a face's confidence, which a stored checkpoint loses.
    """

    def __init__(self, model: Model, config: TrackerConfig, open_tracks: Sequence[Track]) -> None:
        self._model, self._config = model, config
        self._track_ids = count(max((track.id for track in open_tracks), default=0) + 1)
        self._unmatched = [Tracklet.from_track(config, track) for track in open_tracks]
        self._prefixes: dict[int, Tracklet | int] = {}
        """By a track's id in the current chunk: its earlier part or, if it has none, its new id."""

    @property
    def open_tracks(self) -> list[Track]:
        """After `end_chunk`, the tracks that the next chunk may continue."""
        return [tracklet.to_track() for tracklet in self._unmatched]

    def update(self, updated_tracks: Sequence[Track], shot_boundary_time: float) -> list[Track]:
        """Take the output of the chunk's `Tracker` for one frame. Return the whole ended tracks."""
        for track in updated_tracks:
            if track.id not in self._prefixes:
                match = self._match_track(track, shot_boundary_time)
                self._prefixes[track.id] = match or next(self._track_ids)
        return [self._join_track(track).to_track(True) for track in updated_tracks if track.ended]

    def end_chunk(self, time: float, open_tracks: Sequence[Track]) -> list[Track]:
        """Take the tracks open at the boundary `time`, and return those that have expired."""
        timeout = self._config.lost_track_timeout
        expired = [t for t in self._unmatched if t.is_replaced or time - t.trajectory.end > timeout]
        self._unmatched = [tracklet for tracklet in self._unmatched if tracklet not in expired]
        self._unmatched += map(self._join_track, open_tracks)
        return [tracklet.to_track(ended=True) for tracklet in expired]

    def _match_track(self, track: Track, shot_boundary_time: float) -> Tracklet | None:
        """Remove and return the unmatched tracklet that `track` continues, if any."""
        config, face = self._config, track.faces[0]
        trajectory = Tracklet.from_track(config, track).trajectory
        candidates = [
            tracklet
            for tracklet in self._unmatched
            if track.start - tracklet.trajectory.end <= config.lost_track_timeout
            and not tracklet.trajectory.end < shot_boundary_time <= track.start
            and not tracklet.is_replaced
        ]
        lost_tracklets = [t for t in candidates if t.trajectory.end < track.start]
        # Both trackers analyze the boundary frame, so overlapping boxes in it are one face.
        overlapping = (
            tracklet
            for tracklet in candidates
            if tracklet not in lost_tracklets
            and compute_iou(tracklet.trajectory.last_box, trajectory.first_box)
            > config.same_face_iou
            and not is_identity_switch(self._model, tracklet, face)
        )
        if match := next(overlapping, None) or reidentify_face(self._model, face, lost_tracklets):
            self._unmatched.remove(match)
            return match
        for tracklet in find_replaced_tracklets(trajectory, lost_tracklets):
            tracklet.is_replaced = True
        return None

    def _join_track(self, track: Track) -> Tracklet:
        prefix, tracklet = self._prefixes.pop(track.id), Tracklet.from_track(self._config, track)
        if isinstance(prefix, int):
            return replace(tracklet, id=prefix)
        prefix.trajectory.add_boxes(tracklet.trajectory.timed_boxes)
        for face in track.faces:
            prefix.add_face(face)
        return prefix
