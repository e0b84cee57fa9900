"""Associates a tracked face with a tracklet, by its embeddings."""

from collections.abc import Sequence
from itertools import pairwise

from facecone.faces import Detection, Face, Model
from facecone.media import Frame
from facecone.tracking.boxes import clip_box, compute_distance
from facecone.tracking.crop_history import CropHistory
from facecone.tracking.embedding_scheduler import EmbeddingScheduler
from facecone.tracking.patch_template import PatchTemplate, find_last_match, propagate_box
from facecone.tracking.roi_detection import RoiDetector
from facecone.tracking.single_face_tracker import SingleFaceTracker
from facecone.tracking.tracklet import Tracklet, Trajectory, compute_similarity

_END_MARGIN_SECONDS = 1e-5
"""A track's span includes its end, which must therefore precede the next frame's time."""


class TrackedFace:
    """A face whose position is tracked, and its tracklet once an embedding has identified that."""

    def __init__(self, detector: RoiDetector, frame: Frame, detection: Detection) -> None:
        self._detector, self._model, self._config = detector, detector.model, detector.config
        self._scheduler, self._history = EmbeddingScheduler(self._config), CropHistory(detector)
        self.tracker = SingleFaceTracker(detector, frame, detection)
        self.tracklet: Tracklet | None = None
        self.trajectory = Trajectory(self._config.max_boxes)
        """The tracklet's trajectory or, without one, the boxes since the last discontinuity."""

    def track_backward(self, frames: Sequence[Frame], earlier_keyframes: Sequence[Frame]) -> None:
        """Start the trajectory at `frames[0]` or an earlier keyframe, if the face was there."""
        if box := self.tracker.track_backward(frames):
            self.trajectory.add_box(frames[0].time, clip_box(box, frames[0].size))
            for later_frame, frame in pairwise([frames[0], *reversed(earlier_keyframes)]):
                box, ncc_score = propagate_box(self._config, [later_frame, frame], box)
                if ncc_score < self._config.same_face_ncc:
                    break
                self.trajectory.timed_boxes.insert(0, (frame.time, clip_box(box, frame.size)))

    def locate_arrival(self, frames: Sequence[Frame]) -> None:
        """If the trajectory starts in the last of `frames`, find the first that shows the face."""
        if len(frames) > 1 and self.trajectory.start == frames[-1].time:
            index, box = find_last_match(self._config, frames[::-1], self.tracker.box)
            if index > 0:
                self.trajectory.arrival = frames[-1 - index].time, clip_box(box, frames[-1].size)

    def locate_departure(self, frames: Sequence[Frame], end_time: float) -> None:
        """Find the last of `frames` that shows the face, if it is in the first, a keyframe.

        The last of `frames` is displayed until `end_time`. A live stream's tracks are not extended.
        """
        if frames[0].is_recorded and self.trajectory.end >= frames[0].time:
            index, box = find_last_match(self._config, frames, self.trajectory.last_box)
            time = [*(frame.time for frame in frames), end_time][index + 1] - _END_MARGIN_SECONDS
            if time > self.trajectory.end:
                self.trajectory.departure = time, clip_box(box, frames[0].size)

    def record_position(self, frame: Frame, is_new_slide: bool) -> None:
        """Record the box. After a discontinuity, the face has no tracklet until it is embedded."""
        if not self.tracker.is_continuous:
            if is_new_slide:  # There may be no later keyframe in which to embed it.
                self._scheduler.reset_interval()
            self.tracklet, self.trajectory = None, Trajectory(self._config.max_boxes)
        self.trajectory.add_box(frame.time, clip_box(self.tracker.box, frame.size))
        self._history.add_crop(frame, self.tracker.box)

    def embed_for_verification(self, frame: Frame) -> Face | None:
        """Embed the face in its last keyframe, if it may have switched since its last embedding."""
        if self.tracklet is None or self.trajectory.end < frame.time:
            return None
        template = PatchTemplate(self._config, frame, box := self.trajectory.last_box)
        if not self._scheduler.should_verify(frame.time, template):
            return None
        detection = self._detector.detect_near(image := frame.image, box)
        quality = self._model.estimate_quality(image, detection) if detection else 0
        if detection is None or quality < self._config.good_quality:
            return None
        self._scheduler.record_embedding(frame, template, quality)
        return self._model.embed_face(image, detection, frame.time)

    def embed_if_useful(self, frame: Frame) -> Face | None:
        """Embed the face, if it has no tracklet yet or would improve its tracklet."""
        tracker, tracklet, scheduler, time = (
            self.tracker,
            self.tracklet,
            self._scheduler,
            frame.time,
        )
        if not scheduler.is_allowed(time):
            return None
        if tracklet is None or scheduler.is_due(time):
            tracker.refresh_landmarks(frame)
        if (detection := tracker.get_confident_detection()) is None:
            return None
        quality, template = self._model.estimate_quality(frame.image, detection), tracker.template
        if quality < self._config.min_quality:
            return None
        if tracklet and not scheduler.should_embed(time, template, quality, tracklet.best_quality):
            return None
        scheduler.record_embedding(frame, template, quality)
        return self._model.embed_face(frame.image, detection, time)

    def associate_face(self, face: Face, lost_tracklets: Sequence[Tracklet]) -> Tracklet | None:
        """Add `face` to the current tracklet, to a lost one or to a new one, and return that."""
        if self.tracklet and is_identity_switch(self._model, self.tracklet, face):
            lost_tracklets = [*lost_tracklets, self.tracklet]
            old_end, new_start = self._history.find_identity_switch(self.tracklet.faces, face)
            boxes = [(t, box) for t, box in self.trajectory.pop_boxes(old_end) if t >= new_start]
            self.tracklet, self.trajectory = None, Trajectory(self._config.max_boxes, boxes)
        self._history.crops_by_time.clear()
        # A tracklet that was visible at the same time as this face is another person's.
        candidates = [t for t in lost_tracklets if t.trajectory.end <= self.trajectory.start]
        if self.tracklet is None and (match := reidentify_face(self._model, face, candidates)):
            match.trajectory.add_boxes(self.trajectory.timed_boxes)
            self.tracklet, self.trajectory = match, match.trajectory
        if self.tracklet is None:
            self._start_tracklet(face, candidates)
        else:
            self.tracklet.add_face(face)
        return self.tracklet

    def _start_tracklet(self, face: Face, lost_tracklets: Sequence[Tracklet]) -> None:
        replaced_tracklets = find_replaced_tracklets(self.trajectory, lost_tracklets)
        if replaced_tracklets and face.quality < self._config.good_quality:
            return  # A blurred view of the lost face is more likely than a new person.
        for tracklet in replaced_tracklets:
            tracklet.is_replaced = True
            if tracklet.trajectory.end == self.trajectory.start < face.time:
                del self.trajectory.timed_boxes[0]
                self.trajectory.arrival = None
        self.tracklet = Tracklet(self._config, self.trajectory, [face])
        self._scheduler.forget_earlier_embeddings()


def is_identity_switch(model: Model, tracklet: Tracklet, face: Face) -> bool:
    """Return whether `face` is another person, although its box continues `tracklet`.

    Low-quality faces of one person are less similar, so their threshold is lower.
    """
    is_low_quality = min(face.quality, tracklet.best_quality) < tracklet.config.good_quality
    threshold = model.card.other_person if is_low_quality else model.card.same_person
    return compute_similarity(tracklet.faces, face) < threshold


def reidentify_face(model: Model, face: Face, candidates: Sequence[Tracklet]) -> Tracklet | None:
    """Return the lost tracklet that `face` matches with a margin, if any."""
    if not candidates:
        return None
    similarities = {tracklet: compute_similarity(tracklet.faces, face) for tracklet in candidates}
    match, same_person = max(similarities, key=similarities.__getitem__), model.card.same_person
    threshold = same_person + match.config.reidentification_margin * (1 - same_person)
    return match if similarities[match] >= threshold else None


def find_replaced_tracklets(new: Trajectory, lost_tracklets: Sequence[Tracklet]) -> list[Tracklet]:
    """Return the lost tracklets that end at the position where the trajectory `new` starts."""
    return [
        lost
        for lost in lost_tracklets
        if compute_distance(new.first_box, lost.trajectory.last_box)
        < lost.config.replacement_distance
    ]
