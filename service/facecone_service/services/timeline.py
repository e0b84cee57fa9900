"""Evaluates `all`, `any` and `none` over the tracks of many scans and cameras at once.

The sources lie end to end on one integer axis, so that each set operation is one vectorized call.
A tick is half a millisecond. Track times fall on even ticks, and a track without a
duration, as in a photo, occupies the single tick that follows its time.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facecone_service.services.spans import intersect_spans, merge_spans, subtract_spans

type Ticks = NDArray[np.int64]

_TICKS_PER_SOURCE = 2**46
"""About 1,100 years, as a camera's times are Unix times. Time 0 is in the middle."""


@dataclass(frozen=True)
class PresenceCondition:
    all_ids: Collection[int] = ()
    any_ids: Collection[int] = ()
    none_ids: Collection[int] = ()
    max_gap: float = 0

    @property
    def selected_ids(self) -> list[int]:
        """The people whom a result may list. If it is empty, each person has their own results."""
        return list(dict.fromkeys([*self.all_ids, *self.any_ids]))


class RangeKey(NamedTuple):
    """The sort key of a result."""

    source_id: int
    start_ms: int
    person_id: int
    """0, unless each person has their own results."""


class TimeRange(NamedTuple):
    key: RangeKey
    start: float
    end: float
    person_ids: list[int]
    track_id: int
    """The track of one of `person_ids` that covers most of the range."""


class Timeline:
    """`tracks` has shape (n_tracks, 5): track id, person id, source id, start and end (ms)."""

    def __init__(self, tracks: NDArray[np.int64], condition: PresenceCondition) -> None:
        self._condition = condition
        self._source_ids, source_indices = np.unique(tracks[:, 2], return_inverse=True)
        spans = 2 * tracks[:, 3:]
        spans[:, 1] = np.maximum(spans[:, 1], spans[:, 0] + 1)
        spans += source_indices[:, None] * _TICKS_PER_SOURCE + _TICKS_PER_SOURCE // 2
        order = np.argsort(tracks[:, 1], kind="stable")
        person_ids, offsets = np.unique(tracks[order, 1], return_index=True)
        self._tracks: dict[int, tuple[Ticks, Ticks]] = {}
        """By person id: track ids and spans, ordered by start."""
        for person_id, indices in zip(person_ids, np.split(order, offsets)[1:], strict=True):
            by_start = indices[np.argsort(spans[indices, 0], kind="stable")]
            self._tracks[int(person_id)] = tracks[by_start, 0], spans[by_start]
        max_gap = 2 * round(condition.max_gap * 1000)
        self._appearances = {
            person_id: merge_spans(person_spans, max_gap)
            for person_id, (_, person_spans) in self._tracks.items()
        }

    def iterate_ranges(self, after: RangeKey | None = None) -> Iterator[TimeRange]:
        """Yield the ranges in which the condition holds, in the order of their keys."""
        for start, person_id, end in self._find_ranges().tolist():
            source_index, start_tick = divmod(start, _TICKS_PER_SOURCE)
            start_tick -= _TICKS_PER_SOURCE // 2
            key = RangeKey(int(self._source_ids[source_index]), start_tick // 2, person_id)
            if after is None or key > after:
                candidate_ids = [person_id] if person_id else self._condition.selected_ids
                coverage = self._find_best_tracks(candidate_ids, start, end)
                end_ms = (start_tick + end - start) // 2
                _, track_id = max(coverage.values())
                yield TimeRange(key, key.start_ms / 1000, end_ms / 1000, list(coverage), track_id)

    def _find_ranges(self) -> Ticks:
        """Return rows of start, the key's person id and end, in the order of the keys."""
        condition = self._condition
        required = [self._unite_people([person_id]) for person_id in condition.all_ids]
        if condition.any_ids:
            required.append(self._unite_people(condition.any_ids))
        included = {0: reduce(intersect_spans, required)} if required else self._appearances
        excluded = self._unite_people(condition.none_ids)
        parts = [np.empty((0, 3), np.int64)]
        for person_id, spans in included.items():
            remainder = subtract_spans(spans, excluded) if len(excluded) else spans
            parts.append(np.insert(remainder, 1, person_id, axis=1))
        ranges = np.concatenate(parts)
        return ranges[np.lexsort((ranges[:, 1], ranges[:, 0] // 2))]

    def _unite_people(self, person_ids: Collection[int]) -> Ticks:
        parts = [self._appearances[key] for key in person_ids if key in self._appearances]
        return merge_spans(np.concatenate([np.empty((0, 2), np.int64), *parts]))

    def _find_best_tracks(
        self, person_ids: Collection[int], start: int, end: int
    ) -> dict[int, tuple[int, int]]:
        """Return the largest overlap and its track id for each person who appears in the range.

        In a filled gap, the overlap is negative, and the track is the nearest one.
        """
        best_tracks = {}
        for person_id in filter(self._tracks.__contains__, person_ids):
            appearances, (track_ids, spans) = self._appearances[person_id], self._tracks[person_id]
            first = appearances[:, 1].searchsorted(start, side="right")
            stop = appearances[:, 0].searchsorted(end)
            if first < stop:
                bounds = appearances[first, 0], appearances[stop - 1, 1]
                window = slice(*spans[:, 0].searchsorted(bounds))
                overlaps = np.minimum(spans[window, 1], end) - np.maximum(spans[window, 0], start)
                index = overlaps.argmax()
                best_tracks[person_id] = int(overlaps[index]), int(track_ids[window][index])
        return best_tracks
