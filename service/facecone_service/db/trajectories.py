"""Joins rows whose trajectories lie on the same face in the same content."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from facecone_service.db.serialization import decode_boxes, group_rows
from facecone_service.db.unit_of_work import Record
lazy from facecone.tracking.track_overlap import is_same_face


class SourcedTrajectory(Protocol):
    """A trajectory in some content: a row, or anything with the same two attributes."""

    @property
    def source_hash(self) -> str: ...

    @property
    def boxes(self) -> bytes: ...


class TimedTrajectory(NamedTuple):
    source_hash: str
    boxes: bytes
    start: float
    end: float


def join_trajectories(
    trajectories: Sequence[SourcedTrajectory], rows: Iterable[Record]
) -> list[list[Record]]:
    """Return, for each of `trajectories`, the `rows` that lie on the same face, in their order."""
    rows_by_source = group_rows(rows, "source_hash")
    spans_by_source = {
        source_hash: np.array([decode_boxes(row.boxes)[[0, -1], 0] for row in source_rows]).T
        for source_hash, source_rows in rows_by_source.items()
    }

    def find_rows(trajectory: SourcedTrajectory) -> list[Record]:
        if trajectory.source_hash not in spans_by_source:
            return []
        boxes, (starts, ends) = (
            decode_boxes(trajectory.boxes),
            spans_by_source[trajectory.source_hash],
        )
        indices = np.flatnonzero((starts <= boxes[-1, 0]) & (ends >= boxes[0, 0]))
        return [
            row
            for row in map(rows_by_source[trajectory.source_hash].__getitem__, indices)
            if row.boxes == trajectory.boxes or is_same_face(decode_boxes(row.boxes), boxes)
        ]

    return list(map(find_rows, trajectories))
