"""Locates every face in every frame, by following each detection forward and backward in time."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, islice

import numpy as np

from facecone.arrays import Vector
from facecone.faces import Detection
from facecone.faces.detectors import Detector
from facecone.faces.geometry import apply_nms
from facecone.faces.rotation import compute_angle_distance, get_angle, measure_roll
from facecone.media import Frame
from facecone.redaction.face_views import ExpectedFace, detect_expected_faces
from facecone.redaction.frame_search import SearchedFrame

_SURE_CONFIDENCE = 0.8
"""The confidence from which a proposal needs no enlarged view."""
_MIN_FACE_CONFIDENCE = 0.5
"""The confidence in an enlarged view that starts a tracklet. A lower one only continues it."""
_FOLLOW_TIMEOUT = 0.5
"""Seconds after its last detection of `_MIN_FACE_CONFIDENCE` for which a face is followed."""
_LOST_FACE_TIMEOUT = 1.0
"""Seconds for which a proposal may continue a lost tracklet, whose gap is then covered."""
_BACKTRACK_SECONDS, _MAX_BUFFERED_FRAMES = 0.7, 32
_MAX_WEAK_PROPOSALS = 12
"""Per frame: the proposals below `_MIN_FACE_CONFIDENCE` that are examined, best first."""
_MAX_VIEW_ROLL = 20
"""Degrees of roll in a view above which the next frame is also examined at the face's angle."""


@dataclass(eq=False)
class TrackedFrame:
    """A frame, with its detections by tracklet id. A tracklet may mix several people."""

    frame: Frame
    starts_shot: bool
    detections: dict[int, Detection] = field(default_factory=dict)


@dataclass(eq=False)
class _FollowedFace:
    tracklet_id: int
    detection: Detection
    time: float
    """When it was last detected with `_MIN_FACE_CONFIDENCE`."""
    step: Vector = field(default_factory=lambda: np.zeros(2, np.float32))
    """The (x, y) displacement since the previous frame."""

    def list_expectations(self) -> list[ExpectedFace]:
        angle, roll = get_angle(self.detection), measure_roll(self.detection)
        angles = [angle]
        if compute_angle_distance(angle, roll) > _MAX_VIEW_ROLL:
            angles.append(roll)
        elif 0 < compute_angle_distance(angle, 0) < 90:
            angles.append(0)
        center, size = self.detection.center + self.step, max(self.detection.size, 1)
        return [ExpectedFace(center, size, angle) for angle in angles]

    def update_position(self, detection: Detection | None, time: float) -> None:
        self.step = (detection or self.detection).center - self.detection.center
        self.detection = detection or self.detection
        if detection and detection.confidence >= _MIN_FACE_CONFIDENCE:
            self.time = time


class DenseTracker:
    """Unlike `Tracker`, it examines every frame, and prefers a false positive to a missed face."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._faces: list[_FollowedFace] = []
        self._buffer = deque[TrackedFrame]()
        self._tracklet_ids = count()

    def track_frames(self, frames: Iterable[SearchedFrame]) -> Iterator[TrackedFrame]:
        """Yield each frame once no later detection can be followed back to it."""
        for searched in frames:
            self._add_frame(searched)
            start_time = searched.frame.time - _BACKTRACK_SECONDS
            while len(self._buffer) > 2 and (
                len(self._buffer) > _MAX_BUFFERED_FRAMES or self._buffer[1].frame.time < start_time
            ):
                yield self._buffer.popleft()
        yield from self._buffer

    def _add_frame(self, searched: SearchedFrame) -> None:
        tracked, time = TrackedFrame(searched.frame, searched.starts_shot), searched.frame.time
        if searched.starts_shot:
            self._faces = []
        self._faces = [face for face in self._faces if time - face.time < _LOST_FACE_TIMEOUT]
        self._faces.sort(key=lambda face: -face.time)
        proposals = sorted(searched.proposals, key=lambda proposal: -proposal.confidence)
        new_faces = [
            *self._add_proposal(tracked, proposal)
            for proposal in proposals
            if proposal.confidence >= _SURE_CONFIDENCE
        ]
        self._follow_faces(self._faces, tracked)
        for proposal in self._confirm_proposals(tracked, proposals):
            new_faces += self._add_proposal(tracked, proposal)
        self._buffer.append(tracked)
        self._backtrack_faces(new_faces)
        searched.frame.release_image()

    def _follow_faces(self, faces: Sequence[_FollowedFace], tracked: TrackedFrame) -> set[int]:
        """Add `faces` to `tracked`. Return the ids of those that another tracklet covers there."""
        faces = [
            face
            for face in faces
            if face.tracklet_id not in tracked.detections
            and abs(tracked.frame.time - face.time) <= _FOLLOW_TIMEOUT
        ]
        if not faces:
            return set()
        expectations = [face.list_expectations() for face in faces]
        views = [*face_views for face_views in expectations]
        results = iter(detect_expected_faces(self._detector, tracked.frame.image, views))
        duplicate_ids = set()
        for face, face_views in zip(faces, expectations, strict=True):
            detections = filter(None, islice(results, len(face_views)))
            detection = max(detections, key=lambda found: found.confidence, default=None)
            if detection and _find_same_face(tracked, detection) is not None:
                duplicate_ids.add(face.tracklet_id)
                detection = None
            if detection:
                tracked.detections[face.tracklet_id] = detection
            face.update_position(detection, tracked.frame.time)
        return duplicate_ids

    def _confirm_proposals(
        self, tracked: TrackedFrame, proposals: list[Detection]
    ) -> list[Detection]:
        """Return the views that confirm those of `proposals` that are not yet in `tracked`."""
        unknown = [p for p in proposals if _find_same_face(tracked, p) is None]
        unknown = apply_nms(unknown, [proposal.confidence for proposal in unknown])
        view_count = (
            sum(p.confidence >= _MIN_FACE_CONFIDENCE for p in unknown) + _MAX_WEAK_PROPOSALS
        )
        expected_faces = list(map(ExpectedFace.from_detection, unknown[:view_count]))
        views = detect_expected_faces(self._detector, tracked.frame.image, expected_faces)
        return [view for view in views if view and view.confidence >= _MIN_FACE_CONFIDENCE]

    def _add_proposal(self, tracked: TrackedFrame, proposal: Detection) -> list[_FollowedFace]:
        """Assign `proposal` to a tracklet. Return its face if that must be followed backward."""
        time = tracked.frame.time
        if (tracklet_id := _find_same_face(tracked, proposal)) is not None:
            if proposal.confidence > tracked.detections[tracklet_id].confidence:
                tracked.detections[tracklet_id] = proposal
                face = next(face for face in self._faces if face.tracklet_id == tracklet_id)
                face.detection, face.time = proposal, time
            return []
        distances = {
            face: distance
            for face in self._faces
            if face.tracklet_id not in tracked.detections
            and (distance := ExpectedFace.from_detection(face.detection).measure_distance(proposal))
            < math.inf
        }
        if distances:
            face = min(distances, key=distances.__getitem__)
            face.update_position(proposal, time)
        else:
            self._faces.append(face := _FollowedFace(next(self._tracklet_ids), proposal, time))
        tracked.detections[face.tracklet_id] = proposal
        return [_FollowedFace(face.tracklet_id, proposal, time)]

    def _backtrack_faces(self, faces: list[_FollowedFace]) -> None:
        """Follow `faces` from the latest frame back to the start of the shot or the buffer."""
        later, *earlier_frames = reversed(self._buffer)
        for tracked in earlier_frames:
            faces = [face for face in faces if face.tracklet_id not in tracked.detections]
            if later.starts_shot or not faces:
                return
            duplicate_ids = self._follow_faces(faces, tracked)
            faces = [face for face in faces if face.tracklet_id not in duplicate_ids]
            tracked.frame.release_image()
            later = tracked


def _find_same_face(tracked: TrackedFrame, detection: Detection) -> int | None:
    """Return the id of the tracklet whose detection in `tracked` is of the same face, if any."""
    expected = ExpectedFace.from_detection(detection)
    matches = (
        key for key, other in tracked.detections.items() if expected.measure_distance(other) < 0.45
    )
    return next(matches, None)
