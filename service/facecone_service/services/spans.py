"""Set operations on half-open spans [start, end), as arrays of shape (n_spans, 2).

Every result is sorted and disjoint.
"""

import numpy as np
from numpy.typing import NDArray


def merge_spans[Time: np.number](spans: NDArray[Time], max_gap: float = 0) -> NDArray[Time]:
    """Return the union of `spans`, in any order, with gaps of up to `max_gap` filled."""
    if not len(spans):
        return spans
    starts, ends = spans[np.argsort(spans[:, 0], kind="stable")].T
    ends = np.maximum.accumulate(ends)
    has_gap = starts[1:] - ends[:-1] > max_gap
    return np.column_stack([starts[np.append(True, has_gap)], ends[np.append(has_gap, True)]])


def intersect_spans[Time: np.number](left: NDArray[Time], right: NDArray[Time]) -> NDArray[Time]:
    """Return the parts of `left` that are in `right`. Each must be sorted and disjoint."""
    return _select_segments(left, right, is_in_right=True)


def subtract_spans[Time: np.number](left: NDArray[Time], right: NDArray[Time]) -> NDArray[Time]:
    """Return the parts of `left` that are not in `right`. Each must be sorted and disjoint."""
    return _select_segments(left, right, is_in_right=False)


def _select_segments[Time: np.number](
    left: NDArray[Time], right: NDArray[Time], is_in_right: bool
) -> NDArray[Time]:
    bounds = np.sort(np.concatenate([left, right]), axis=None, kind="stable")
    starts, ends = bounds[:-1], bounds[1:]
    is_selected = _contains_times(left, starts) & (_contains_times(right, starts) == is_in_right)
    return merge_spans(np.column_stack([starts, ends])[is_selected & (starts < ends)])


def _contains_times[Time: np.number](
    spans: NDArray[Time], times: NDArray[Time]
) -> NDArray[np.bool_]:
    """A time is inside a span if an odd number of bounds are at or before it."""
    return np.asarray(np.searchsorted(spans.ravel(), times, side="right") % 2 == 1)
