"""Searches for new faces only where the image has changed, and within one shot."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, starmap
from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image
from facecone.faces import Detection
from facecone.faces.detectors import MIN_CONFIDENCE
from facecone.faces.geometry import apply_nms
from facecone.media.frame import Box, Frame
from facecone.tracking.boxes import clip_box, compute_fit_scale, compute_iou, get_box, scale_box
from facecone.tracking.config import TrackerConfig
from facecone.tracking.roi_detection import RoiDetector


class MotionGatedDetector:
    """Searches the motion ROIs often, at a reduced scale, and the whole frame rarely."""

    def __init__(self, detector: RoiDetector, frame: Frame) -> None:
        self._detector = detector
        self._config = config = detector.config
        self.frame_size = width, height = frame.size
        side = max(width, height)
        cell_size = max(config.motion_cell_size, side / config.max_motion_cells)
        self._grid_size = math.ceil(width / cell_size), math.ceil(height / cell_size)
        self._cell_size = width / self._grid_size[0], height / self._grid_size[1]
        self._thumbnail = self._previous_thumbnail = frame.get_gray_thumbnail(self._grid_size)
        min_scale, max_scale = config.min_search_size / side, config.max_search_size / side
        self._coarse_scale = max(min_scale, min(config.coarse_pass_scale, max_scale))
        self._full_scale = max(min_scale, 0.5, min(1, max_scale))
        self._search_time = self._full_search_time = -math.inf
        self._searched_thumbnail: Image | None = None
        self._clutter: list[tuple[float, Box]] = []
        """The times and boxes of recent proposals that were not faces."""

    def advance_keyframe(self, frames: Sequence[Frame]) -> list[int]:
        """Advance from keyframe `frames[0]` to `frames[-1]`. Return the indices of the cuts."""
        self._previous_thumbnail = self._thumbnail
        self._thumbnail = frames[-1].get_gray_thumbnail(self._grid_size)
        if not is_shot_boundary(self._previous_thumbnail, self._thumbnail, self._config):
            return []
        steps = enumerate(self._iterate_steps(frames), 1)
        return [index for index, step in steps if is_shot_boundary(*step, self._config)]

    def is_slide_change(self, frames: Sequence[Frame]) -> bool:
        """Return whether the `frames` of the last advance change in one step, as slides do."""
        config = self._config
        changed_count = _count_changed_cells(
            self._previous_thumbnail, self._thumbnail, self._config
        )
        if changed_count < config.slide_change_fraction * self._thumbnail.size:
            return False
        # Motion changes the image in every step, so this reads only two steps of ordinary video.
        step_counts = (_count_changed_cells(*step, config) for step in self._iterate_steps(frames))
        changes = (count for count in step_counts if count > config.max_slide_noise * changed_count)
        is_complete = next(changes, 0) >= (1 - config.max_slide_noise) * changed_count
        return is_complete and not any(changes)

    def schedule_coarse_pass(self) -> None:
        """Make the coarse pass due at the next keyframe."""
        self._search_time = -math.inf

    def detect_new_faces(self, frame: Frame, tracked_boxes: Sequence[Box]) -> Iterator[Detection]:
        """If a pass is due, yield the faces outside `tracked_boxes`, with accurate landmarks."""
        config = self._config
        if frame.time - self._search_time < config.coarse_pass_interval:
            return
        mask = self._compute_motion_mask(tracked_boxes)
        if frame.time - self._full_search_time > config.full_search_interval:
            self._full_search_time, scale = frame.time, self._full_scale
            rois: list[Box] = [(0, 0, *frame.size)]
        elif mask.any():
            scale = self._coarse_scale
            rois = self._select_rois(frame.image, mask, scale)
        else:
            return
        self._search_time, self._searched_thumbnail = frame.time, self._thumbnail
        detections = [*self._detect_in_roi(frame.image, roi, scale) for roi in rois]
        confidences = [detection.confidence for detection in detections]
        proposals = self._select_proposals(frame.time, apply_nms(detections, confidences), mask)
        known_boxes = list(tracked_boxes)
        for box in map(get_box, proposals):
            if self._overlaps_any(box, known_boxes):
                continue
            if (detection := self._detector.detect_near(frame.image, box)) is None:
                self._clutter.append((frame.time, box))
            elif not self._overlaps_any(get_box(detection), known_boxes):
                known_boxes.append(get_box(detection))
                yield detection

    def _select_proposals(
        self, time: float, proposals: list[Detection], mask: Image
    ) -> list[Detection]:
        """Return the confident `proposals`, and the best weak ones in `mask` except clutter."""
        config = self._config
        self._clutter = [(t, box) for t, box in self._clutter if time - t < config.clutter_timeout]
        clutter_boxes = [box for _, box in self._clutter]
        weak_proposals = (
            proposal
            for proposal in proposals
            if proposal.confidence < MIN_CONFIDENCE
            and mask[self._get_cells(scale_box(get_box(proposal), 0.5))].any()
            and not self._overlaps_any(get_box(proposal), clutter_boxes)
        )
        confident_proposals = [p for p in proposals if p.confidence >= MIN_CONFIDENCE]
        return [*confident_proposals, *islice(weak_proposals, config.max_weak_proposals)]

    def _overlaps_any(self, box: Box, others: Sequence[Box]) -> bool:
        return any(compute_iou(box, other) > self._config.max_new_face_iou for other in others)

    def _get_cells(self, box: Box) -> tuple[slice, slice]:
        """Return the rows and the columns of the cells that `box` touches."""
        (width, height), (x0, y0, x1, y1) = self._cell_size, clip_box(box, self.frame_size)
        return slice(int(y0 / height), math.ceil(y1 / height)), slice(
            int(x0 / width), math.ceil(x1 / width)
        )

    def _iterate_steps(self, frames: Sequence[Frame]) -> Iterator[tuple[Image, Image]]:
        intermediate = (frame.get_gray_thumbnail(self._grid_size) for frame in frames[1:-1])
        return pairwise(chain([self._previous_thumbnail], intermediate, [self._thumbnail]))

    def _compute_motion_mask(self, tracked_boxes: Sequence[Box]) -> Image:
        """Return 1 for each cell that must be searched."""
        if self._searched_thumbnail is None:
            return np.ones_like(self._thumbnail)
        mask = _compute_difference_mask(self._searched_thumbnail, self._thumbnail, self._config)
        for box in tracked_boxes:
            mask[self._get_cells(scale_box(box, 1.3))] = 0
        # Fewer than three adjacent cells are noise, a clock or a blinking light.
        neighbor_counts = cv2.boxFilter(mask, -1, (3, 3), normalize=False)
        return (neighbor_counts >= 3).view(np.uint8)

    def _select_rois(self, image: Image, mask: Image, scale: float) -> list[Box]:
        """Cover `mask` with one ROI or with one per component, whichever has fewer input pixels."""
        bounding_roi = self._compute_roi(*cv2.boundingRect(mask))
        # Closing joins the moving edges of one object.
        closed_mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
        stats = cv2.connectedComponentsWithStats(closed_mask)[2]
        rois = list(starmap(self._compute_roi, stats[1:, :4].tolist()))
        if len(rois) > self._config.max_motion_rois:
            return [bounding_roi]

        def count_input_pixels(rois: list[Box]) -> int:
            return sum(math.prod(self._detector.select_window(image, roi, scale)) for roi in rois)

        return min([bounding_roi], rois, key=count_input_pixels)

    def _detect_in_roi(self, image: Image, roi: Box, scale: float) -> list[Detection]:
        detections = self._detector.propose_faces(image, roi, scale)
        if min(roi[2] - roi[0], roi[3] - roi[1]) * scale > self._config.max_detectable_face_size:
            small_scale = compute_fit_scale(roi, self._config.search_window_sizes[0])
            detections += self._detector.propose_faces(image, roi, small_scale)
        return detections

    def _compute_roi(self, x: int, y: int, width: int, height: int) -> Box:
        """Convert cells to pixels, with a margin, as only the edge of a face may have changed."""
        scale_x, scale_y = self._cell_size
        margin = self._config.min_motion_roi_margin + max(width, height) * max(self._cell_size) / 4
        margin = min(margin, self._config.max_motion_roi_margin)
        x0, y0, x1, y1 = x * scale_x, y * scale_y, (x + width) * scale_x, (y + height) * scale_y
        return clip_box((x0 - margin, y0 - margin, x1 + margin, y1 + margin), self.frame_size)


def is_shot_boundary(before: Image, after: Image, config: TrackerConfig) -> bool:
    """Return whether a large area of two gray thumbnails differs, and not only in brightness."""
    if _count_changed_cells(before, after, config) < config.shot_boundary_fraction * before.size:
        return False
    ncc_score = cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED)[0, 0]
    return bool(ncc_score < config.shot_boundary_ncc)


def _compute_difference_mask(before: Image, after: Image, config: TrackerConfig) -> Image:
    difference = cv2.absdiff(before, after)
    return cast(Image, cv2.threshold(difference, config.motion_threshold, 1, cv2.THRESH_BINARY)[1])


def _count_changed_cells(before: Image, after: Image, config: TrackerConfig) -> int:
    return cv2.countNonZero(_compute_difference_mask(before, after, config))
