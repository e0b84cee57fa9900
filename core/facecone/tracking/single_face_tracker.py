"""Tracks one face from keyframe to keyframe, and flags a possible identity switch."""

import math
from collections.abc import Sequence

from facecone.faces import Detection
from facecone.media.frame import Box, Frame
from facecone.tracking.boxes import compute_iou, get_box
from facecone.tracking.patch_template import PatchTemplate, propagate_box
from facecone.tracking.roi_detection import RoiDetector


class SingleFaceTracker:
    """The position of one visible face, without its identity."""

    box: Box
    last_seen_time: float
    """The time of the last keyframe that showed the face."""
    is_continuous = True
    """Whether the pixels confirm that the face is the one of the previous keyframe."""
    detection: Detection | None
    """The detection in the current keyframe, if the detector has run on it."""
    template: PatchTemplate

    def __init__(self, detector: RoiDetector, frame: Frame, detection: Detection) -> None:
        self._detector, self._config = detector, detector.config
        self._refresh_time, self._has_changed = frame.time, False
        self._accept_detection(frame, detection)
        # One detection may be a hand or a shadow, so the next keyframe must confirm it.
        self._detection_time = -math.inf

    def update(self, frames: Sequence[Frame]) -> None:
        """Locate the face in the last of `frames`. The first is the previous keyframe."""
        config, frame, self.detection = self._config, frames[-1], None
        box, ncc_score = self.template.find_best_match(frame, self.box)
        if ncc_score < config.static_ncc:
            self._has_changed, detection_interval = True, config.slow_change_detection_interval
            if ncc_score < config.same_face_ncc and self.last_seen_time >= frames[0].time:
                box, ncc_score = propagate_box(config, frames, self.box)
                detection_interval = config.fast_change_detection_interval
            if ncc_score < config.same_face_ncc:
                return self._redetect_face(frame, self.box, is_continuous=False)
            if frame.time - self._detection_time > detection_interval:
                return self._redetect_face(frame, box, is_continuous=True)
        self.box, self.last_seen_time, self.is_continuous = box, frame.time, True
        return None

    def track_backward(self, frames: Sequence[Frame]) -> Box | None:
        """Return the face's box in the first of `frames`, if the detector confirms it there."""
        config = self._config
        if len(frames) == 1 or not self.get_confident_detection():
            return None
        box, ncc_score = propagate_box(config, frames[::-1], self.box)
        if ncc_score < config.same_face_ncc:
            return None
        detection = self._detector.detect_near(frames[0].image, box)
        if detection is None or detection.confidence < config.min_confidence:
            return None
        self._detection_time = self.last_seen_time
        return get_box(detection)

    def get_confident_detection(self) -> Detection | None:
        is_confident = self.detection and self.detection.confidence >= self._config.min_confidence
        return self.detection if is_confident else None

    def refresh_landmarks(self, frame: Frame) -> None:
        """Run the detector on the face, unless it is unchanged since the last refresh."""
        if self.detection is None:
            is_recent = frame.time - self._refresh_time < self._config.landmark_refresh_interval
            if is_recent or not self._has_changed:
                return
            detection = self._detector.detect_near(frame.image, self.box)
            if detection and compute_iou(get_box(detection), self.box) > self._config.same_face_iou:
                self._accept_detection(frame, detection)
        self._refresh_time, self._has_changed = frame.time, False

    def _redetect_face(self, frame: Frame, expected_box: Box, is_continuous: bool) -> None:
        if detection := self._detector.detect_near(frame.image, expected_box):
            self._accept_detection(frame, detection)
            iou = compute_iou(expected_box, self.box)
            self.is_continuous = is_continuous and iou > self._config.same_face_iou

    def _accept_detection(self, frame: Frame, detection: Detection) -> None:
        self.detection, self.box = detection, get_box(detection)
        self.template = PatchTemplate(self._config, frame, self.box)
        self.last_seen_time = self._detection_time = frame.time
