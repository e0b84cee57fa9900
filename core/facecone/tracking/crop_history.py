"""Locates, in retrospect, the time at which a tracked face switched to another person."""

from typing import cast

import numpy as np

from facecone.arrays import Image
from facecone.faces import Face
from facecone.media.frame import Box, Frame
from facecone.tracking.boxes import compute_size, scale_box
from facecone.tracking.roi_detection import RoiDetector
from facecone.tracking.tracklet import compute_similarity


class CropHistory:
    """Small grayscale crops of a face, one per keyframe since it was last embedded."""

    def __init__(self, detector: RoiDetector) -> None:
        self._detector, self._config = detector, detector.config
        self.crops_by_time: dict[float, Image] = {}

    def add_crop(self, frame: Frame, box: Box) -> None:
        x, y, size = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, self._config.history_crop_size
        radius = compute_size(box) * self._config.history_crop_scale / 2
        crop_box = x - radius, y - radius, x + radius, y + radius
        self.crops_by_time[frame.time] = frame.get_gray_thumbnail((size, size), crop_box)
        if len(self.crops_by_time) > self._config.max_history_crops:
            del self.crops_by_time[min(self.crops_by_time)]

    def find_identity_switch(self, old_faces: list[Face], new_face: Face) -> tuple[float, float]:
        """Bisect the crops for the switch from the person of `old_faces` to that of `new_face`.

        Returns:
            The first time that is not certainly the old person, and the first that is the new one.
        """
        uncertain_times = [time for time in self.crops_by_time if time < new_face.time]
        untested_times, arrival_time = list(uncertain_times), new_face.time
        while untested_times:
            time = untested_times.pop(index := len(untested_times) // 2)
            if (face := self._embed_crop(self.crops_by_time[time])) is None:
                continue
            old_similarity = compute_similarity(old_faces, face)
            new_similarity = compute_similarity([new_face], face)
            if max(old_similarity, new_similarity) < self._detector.model.card.other_person:
                continue
            if new_similarity > old_similarity:
                untested_times, arrival_time = untested_times[:index], time
            else:
                untested_times = untested_times[index:]
                uncertain_times = uncertain_times[uncertain_times.index(time) + 1 :]
        return min([*uncertain_times, arrival_time]), arrival_time

    def _embed_crop(self, crop: Image) -> Face | None:
        image = cast(Image, np.dstack([crop] * 3))
        box = scale_box((0, 0, len(crop), len(crop)), 1 / self._config.history_crop_scale)
        detection = self._detector.detect_near(image, box)
        return self._detector.model.embed_face(image, detection) if detection else None
