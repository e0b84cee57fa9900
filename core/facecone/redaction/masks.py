"""Converts tracklets to the regions to obscure in each frame."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from facecone.redaction.box_arrays import (
    enlarge_to_nearby_sizes,
    estimate_velocity,
    interpolate_boxes,
    measure_distances,
    subtract_box,
    unite_boxes,
)
from facecone.redaction.policy import VisibleSpan
from facecone.redaction.tracklets import FootageAnalysis

type BoxRows = NDArray[np.float64]
"""Shape (n, 5): a frame index or a time in seconds, and x0, y0, x1, y1, sorted by the first."""

PADDING_SECONDS = 0.3
"""How long a face stays covered before its first detection and after its last one."""
_CUT_PADDING_SECONDS = 0.07
"""How far that padding crosses a shot boundary, which may be only a flash."""
_MARGINS = np.array([-0.25, -0.3, 0.25, 0.25])
"""Added to (x0, y0, x1, y1), in face sizes. They include the ears and the hairline."""
_FRAME_MARGIN, _MAX_FRAME_MARGIN = 0.01, 0.6
"""A further margin, for the inaccurate boxes of small faces: a fraction of the frame's longer
side, and its maximum in face sizes."""
_UNDETECTED_GROWTH, _MAX_UNDETECTED_MARGIN = 1.0, 0.3
"""Further face sizes of margin per second from the nearest detection, and their maximum."""
_VELOCITY_DETECTION_COUNT, _MAX_EXTRAPOLATION = 4, 1.5
"""The detections from which a face's motion is extrapolated, and by how many face sizes."""
_MIN_CERTAIN_CONFIDENCE = 0.8
"""A tracklet that never reaches this is often a hand or hair. Its margins and padding spare the
box of a visible face, but its own box does not."""


class FrameMasks:
    """The regions to obscure, by frame index."""

    def __init__(
        self,
        analysis: FootageAnalysis,
        visible_spans: Iterable[VisibleSpan] = (),
        hidden_trajectories: Iterable[BoxRows] = (),
    ) -> None:
        """`hidden_trajectories`, whose rows start with times, are covered whatever they show."""
        self.frame_count = len(analysis.times)
        self._times, self._shot_starts = np.array(analysis.times), analysis.shot_starts
        self._frame_margin = _FRAME_MARGIN * analysis.max_side
        spans_by_tracklet = defaultdict(list)
        for span in visible_spans:
            spans_by_tracklet[span.tracklet_id].append(span)
        regions = [self._cover_tracklet(self._index_rows(rows), []) for rows in hidden_trajectories]
        doubtful_regions, visible_boxes = [], []
        for key, tracklet in analysis.tracklets.items():
            detections, spans = np.reshape(tracklet.boxes, (-1, 5)), spans_by_tracklet[key]
            if spans or tracklet.max_confidence >= _MIN_CERTAIN_CONFIDENCE:
                regions.append(self._cover_tracklet(detections, spans))
                visible_boxes.append(detections[_is_in_spans(detections[:, 0], spans)])
            else:
                regions.append(detections)
                doubtful_regions.append(self._cover_tracklet(detections, []))
        self._tables = [_sort_rows(rows) for rows in (regions, doubtful_regions, visible_boxes)]

    def get_regions(self, frame_index: int) -> NDArray[np.float64]:
        """Return rows of (x0, y0, x1, y1), which may exceed the frame."""
        regions, doubtful_regions, visible_boxes = (
            rows[slice(*np.searchsorted(rows[:, 0], [frame_index, frame_index + 1])), 1:]
            for rows in self._tables
        )
        return np.concatenate([reduce(subtract_box, visible_boxes, doubtful_regions), regions])

    def _index_rows(self, timed_boxes: BoxRows) -> BoxRows:
        """Resample a trajectory at the frames that are displayed during it."""
        first, last = (np.searchsorted(self._times, timed_boxes[[0, -1], 0], "right") - 1).clip(0)
        indices = np.arange(first, last + 1)
        return np.column_stack(
            [
                indices,
                interpolate_boxes(self._times[indices], timed_boxes[:, 0], timed_boxes[:, 1:]),
            ]
        )

    def _cover_tracklet(self, detections: BoxRows, visible_spans: list[VisibleSpan]) -> BoxRows:
        detected_indices = detections[:, 0].astype(int)
        first, last = int(detected_indices[0]), int(detected_indices[-1])
        indices = self._pad_frame_range(first, last)
        times, detected_times = self._times[indices], self._times[detected_indices]
        boxes = interpolate_boxes(indices, detected_indices, detections[:, 1:])
        boxes = enlarge_to_nearby_sizes(boxes, times)
        sizes = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True, initial=1)
        # Beyond its detections, a face may stop or move on.
        for end_rows, elapsed in (
            (np.s_[:_VELOCITY_DETECTION_COUNT], np.minimum(times - detected_times[0], 0)),
            (np.s_[-_VELOCITY_DETECTION_COUNT:], np.maximum(times - detected_times[-1], 0)),
        ):
            velocity = estimate_velocity(detected_times[end_rows], detections[end_rows, 1:])
            limits = _MAX_EXTRAPOLATION * sizes
            shifts = np.clip(elapsed[:, None] * velocity, -limits, limits)
            boxes = unite_boxes(boxes, boxes + np.tile(shifts, 2))
        # Motion blur spreads a face halfway to its positions in the adjacent frames.
        neighbors = np.pad(boxes, [(1, 1), (0, 0)], "edge")
        boxes = unite_boxes(boxes, (boxes + neighbors[:-2]) / 2, (boxes + neighbors[2:]) / 2)
        growth = _UNDETECTED_GROWTH * measure_distances(times, detected_times)
        growth = np.minimum(growth, _MAX_UNDETECTED_MARGIN)[:, None]
        growth += np.minimum(self._frame_margin / sizes, _MAX_FRAME_MARGIN)
        boxes += sizes * (_MARGINS + growth * np.sign(_MARGINS))
        is_visible = _is_in_spans(indices.clip(first, last), visible_spans)
        return np.column_stack([indices, boxes])[~is_visible]

    def _pad_frame_range(self, first: int, last: int) -> NDArray[np.int64]:
        """Return the frame indices from `first` to `last`, extended by `PADDING_SECONDS`."""
        times, starts = self._times, self._shot_starts
        shot_start = starts[bisect_right(starts, first) - 1]
        next_shot = bisect_right(starts, last)
        shot_end = (starts[next_shot] if next_shot < len(starts) else len(times)) - 1
        start_time = max(times[first] - PADDING_SECONDS, times[shot_start] - _CUT_PADDING_SECONDS)
        end_time = min(times[last] + PADDING_SECONDS, times[shot_end] + _CUT_PADDING_SECONDS)
        # At a low frame rate, the padding still includes the adjacent frames of the shot.
        start = min(int(np.searchsorted(times, start_time)), max(first - 1, shot_start))
        end = max(int(np.searchsorted(times, end_time, "right")), min(last + 1, shot_end) + 1)
        return np.arange(start, end)


def _is_in_spans(frame_indices: NDArray[np.number], spans: list[VisibleSpan]) -> NDArray[np.bool]:
    """Return, for each of the sorted `frame_indices`, whether one of `spans` includes it."""
    is_included = np.zeros(len(frame_indices), bool)
    for span in spans:
        is_included[slice(*np.searchsorted(frame_indices, [span.start, span.end + 1]))] = True
    return is_included


def _sort_rows(arrays: list[BoxRows]) -> BoxRows:
    """Merge `arrays`, in column-major order, so that the first column is searched in place."""
    rows = np.concatenate([np.empty((0, 5)), *arrays])
    return np.asfortranarray(rows[rows[:, 0].argsort(kind="stable")])
