"""The co-occurrence constraint: two tracks in one frame are rarely the same person."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from facecone.search.decision import CONFIRMED, Decision


def resolve_identity_conflicts(
    decisions: Sequence[Decision], spans: Sequence[tuple[float, float]]
) -> list[Decision]:
    """Make a match `unclear` if it overlaps in time with a better match to the same person.

    Confirmed and high-confidence matches are never changed.

    Args:
        decisions: One decision per track, all from one video.
        spans: The closed interval (start, end) of each track, in seconds.
    """
    resolved = list(decisions)
    indices = [index for index, decision in enumerate(resolved) if decision.person is not None]
    indices.sort(key=lambda i: (_is_confident(resolved[i]), resolved[i].score or 0), reverse=True)
    intervals_by_person: defaultdict[int | None, _IntervalSet] = defaultdict(_IntervalSet)
    for i in indices:
        decision = resolved[i]
        intervals = intervals_by_person[decision.person]
        if _is_confident(decision) or not intervals.overlaps(*spans[i]):
            intervals.add(*spans[i])
        else:
            resolved[i] = replace(decision, status="unclear", person=None, reason="shared_frame")
    return resolved


def _is_confident(decision: Decision) -> bool:
    # A face and its reflection co-occur, and both score closer to 1 than to the threshold.
    return decision.reason == CONFIRMED or (decision.score or 0) >= (1 + decision.threshold) / 2


class _IntervalSet:
    """A union of closed intervals, stored as sorted disjoint intervals."""

    def __init__(self) -> None:
        self._starts: list[float] = []
        self._ends: list[float] = []

    def overlaps(self, start: float, end: float) -> bool:
        return bisect_left(self._ends, start) < bisect_right(self._starts, end)

    def add(self, start: float, end: float) -> None:
        overlapping = slice(bisect_left(self._ends, start), bisect_right(self._starts, end))
        self._starts[overlapping] = [min([start, *self._starts[overlapping]])]
        self._ends[overlapping] = [max([end, *self._ends[overlapping]])]
