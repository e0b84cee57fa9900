"""The mutable state of an open track, in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Matrix, normalize_l2
from facecone.faces import Face
from facecone.media.frame import Box
from facecone.tracking.config import TrackerConfig
from facecone.tracking.tracks import Track

type TimedBox = tuple[float, Box]


@dataclass(eq=False)
class Trajectory:
    """A face's boxes over time. Beyond `max_boxes`, it drops those that interpolate best."""

    max_boxes: int
    timed_boxes: list[TimedBox] = field(default_factory=list)
    """The boxes in keyframes, from which `start` and `end` derive."""
    arrival: TimedBox | None = None
    """The box in the face's first frame, if that precedes its first keyframe."""
    departure: TimedBox | None = None
    """The box at the end of the face's last frame, once the face is no longer tracked."""

    @property
    def start(self) -> float:
        return self.timed_boxes[0][0]

    @property
    def end(self) -> float:
        return self.timed_boxes[-1][0]

    @property
    def first_box(self) -> Box:
        return self.timed_boxes[0][1]

    @property
    def last_box(self) -> Box:
        return self.timed_boxes[-1][1]

    def add_box(self, time: float, box: Box) -> None:
        """Append `box`, unless `time` is not after the end."""
        if not self.timed_boxes or time > self.end:
            self.timed_boxes.append((time, box))
            self.departure = None
        if len(self.timed_boxes) > self.max_boxes:
            self._decimate_boxes()

    def add_boxes(self, timed_boxes: Iterable[TimedBox]) -> None:
        for time, box in timed_boxes:
            self.add_box(time, box)

    def pop_boxes(self, start: float) -> list[TimedBox]:
        """Remove and return the boxes from the time `start` on. The first box always remains."""
        index = max(1, sum(time < start for time, _ in self.timed_boxes))
        self.timed_boxes, removed_boxes = self.timed_boxes[:index], self.timed_boxes[index:]
        self.departure = None
        return removed_boxes

    def to_array(self) -> NDArray[np.float64]:
        """Return rows of (time, x0, y0, x1, y1), from the arrival to the departure."""
        return _stack_boxes(filter(None, [self.arrival, *self.timed_boxes, self.departure]))

    def _decimate_boxes(self) -> None:
        rows = _stack_boxes(self.timed_boxes)
        before, middle, after = rows[:-2:2], rows[1:-1:2], rows[2::2]
        duration = after[:, :1] - before[:, :1]
        interpolated = before + (after - before) * (middle[:, :1] - before[:, :1]) / duration
        loss = (np.abs(interpolated - middle).max(axis=1) + 1) * duration.ravel()
        for index in sorted(2 * np.argsort(loss)[: len(loss) // 2] + 1, reverse=True):
            del self.timed_boxes[index]


@dataclass(eq=False)
class Tracklet:
    """An open track. It has no id until it has lasted long enough to be confirmed."""

    config: TrackerConfig
    trajectory: Trajectory
    faces: list[Face]
    id: int | None = None
    has_unreported_changes: bool = True
    is_replaced: bool = False
    """Whether another track has started at its position, so that it must not be extended."""

    @classmethod
    def from_track(cls, config: TrackerConfig, track: Track) -> Tracklet:
        boxes = [(time, (x0, y0, x1, y1)) for time, x0, y0, x1, y1 in track.boxes.tolist()]
        return cls(config, Trajectory(config.max_boxes, boxes), list(track.faces), track.id)

    @property
    def best_quality(self) -> float:
        return max(face.quality for face in self.faces)

    def add_face(self, new_face: Face) -> None:
        """Add a face. Then drop a duplicate or, beyond `max_faces`, the least useful face."""
        faces = [*self.faces, new_face]
        embeddings = _stack_unit_embeddings(faces)
        quality = np.array([face.quality for face in faces])
        rank = np.argsort(np.argsort(-quality, kind="stable"))
        # The highest cosine similarity of each face to a face of better quality.
        redundancy = np.where(rank[None] < rank[:, None], embeddings @ embeddings.T, -1).max(axis=1)
        if redundancy.max() > self.config.duplicate_face_similarity:
            del faces[int(redundancy.argmax())]
        elif len(faces) > self.config.max_faces:
            del faces[int((quality**2 * (1 - redundancy)).argmin())]
        self.has_unreported_changes |= faces != self.faces
        self.faces = faces

    def to_track(self, ended: bool = False) -> Track:
        assert self.id is not None
        boxes = self.trajectory.to_array()
        start, end = boxes[[0, -1], 0].tolist()
        return Track(self.id, start, end, boxes, list(self.faces), ended)


def compute_similarity(track_faces: list[Face], face: Face) -> float:
    """Return the cosine similarity of `face` to the quality-weighted mean of `track_faces`.

    Unlike the nearest face, the mean cannot drift to another person through one outlier.
    """
    weights = np.array([track_face.quality + 0.01 for track_face in track_faces], np.float32)
    mean_embedding = weights @ _stack_unit_embeddings(track_faces)
    return float(normalize_l2(mean_embedding) @ normalize_l2(face.embedding))


def _stack_boxes(timed_boxes: Iterable[TimedBox]) -> NDArray[np.float64]:
    return np.array([(time, *box) for time, box in timed_boxes], np.float64)


def _stack_unit_embeddings(faces: list[Face]) -> Matrix:
    return normalize_l2(np.stack([face.embedding for face in faces]))
