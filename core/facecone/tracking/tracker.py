"""The online tracker: template matching locates each face, and embeddings assign it to a track."""

import math
from collections import deque
from itertools import combinations, count

from facecone.faces import Face, Model
from facecone.media import Frame
from facecone.tracking.association import TrackedFace
from facecone.tracking.boxes import compute_iou
from facecone.tracking.config import DEFAULT_CONFIG, TrackerConfig
from facecone.tracking.motion_gated_detector import MotionGatedDetector
from facecone.tracking.roi_detection import RoiDetector
from facecone.tracking.track_embedder import TrackEmbedder
from facecone.tracking.tracklet import Tracklet
from facecone.tracking.tracks import Track


class Tracker:
    """Turns video frames into tracks. Pass it every frame, in order, from one thread at a time."""

    def __init__(self, model: Model, config: TrackerConfig = DEFAULT_CONFIG) -> None:
        self._config, self._roi_detector = config, RoiDetector(model.get_tracking_model(), config)
        self._embed_tracks = TrackEmbedder(model, config).embed_tracks
        self._track_ids = count(1)
        self._tracklets: list[Tracklet] = []
        self._tracked_faces: list[TrackedFace] = []
        self._motion_detector: MotionGatedDetector | None = None
        self._frames: list[Frame] = []
        """The last keyframe, and the frames after it."""
        self._earlier_keyframes: deque[Frame] = deque(maxlen=config.max_backtrack_keyframes)
        """The shot's keyframes before the last one."""
        self._keyframe_time = -math.inf
        self.shot_boundary_time = -math.inf
        """The time of the first frame after the latest shot boundary."""
        self._is_still_image = False
        """Whether the last keyframe is the only one or a slide, so that one box is a track."""
        self._is_new_slide = False
        """Whether the last keyframe is of a recording, and follows an abrupt change."""

    @property
    def open_tracks(self) -> list[Track]:
        """The confirmed tracks that have not ended, with their latest boxes."""
        return self._embed_tracks([t.to_track() for t in self._tracklets if t.id is not None])

    def update(self, frame: Frame) -> list[Track]:
        """Process the next frame. Return the tracks that it started, ended or added a face to."""
        updated_tracks = self._handle_frame_gap(frame) if self._frames else []
        if len(self._frames) == self._config.max_buffered_frames:
            del self._frames[1::2]
        self._frames.append(frame)
        if frame.time - self._keyframe_time >= self._config.keyframe_interval:
            updated_tracks += self._process_keyframe(frame)
        return self._embed_tracks(list({track.id: track for track in updated_tracks}.values()))

    def end_chunk(self, frame: Frame) -> list[Track]:
        """Like `update`, for the frame at which another tracker continues the `open_tracks`.

        The frame is always a keyframe and searched for new faces, and identities are verified,
        because the next tracker cannot detect a new face, a cut or a switch before that frame.
        """
        if self._motion_detector:
            self._motion_detector.schedule_coarse_pass()
        updated_tracks = self.update(frame)
        if len(self._frames) > 1:
            updated_tracks += self._embed_tracks(self._process_keyframe(frame))
        updated_tracks += self._embed_tracks(self._verify_open_tracks())
        # The next tracker reports nothing of a face that leaves before its second keyframe.
        end_time = frame.time + min(frame.duration, self._config.keyframe_interval)
        self._locate_departures(self._tracked_faces, [frame], end_time)
        return updated_tracks

    def finish(self) -> list[Track]:
        """End and return every open track. The tracker can then process other frames."""
        return self._embed_tracks(self._end_all_tracks())

    def _end_all_tracks(self) -> list[Track]:
        ended_tracks = [track for track in self._verify_open_tracks() if track.ended]
        if frames := self._frames:
            self._locate_departures(
                self._tracked_faces, frames, frames[-1].time + frames[-1].duration
            )
            self._confirm_slide_faces(frames[0])
        if self._is_still_image:
            self._collect_updates(min_box_count=1)
        self._frames, self._keyframe_time = [], -math.inf
        return ended_tracks + self._end_shot()

    def _handle_frame_gap(self, frame: Frame) -> list[Track]:
        """Across a long gap, extend the tracks of a recording, and end those of a live stream."""
        previous_frame, interval = self._frames[-1], self._config.keyframe_interval
        gap = frame.time - previous_frame.time
        if frame.is_recorded and gap > 2 * interval:
            updated_tracks = self._process_keyframe(previous_frame) if len(self._frames) > 1 else []
            for face in self._get_visible_faces(previous_frame.time):
                face.trajectory.add_box(frame.time - interval / 2, face.trajectory.last_box)
            return updated_tracks + self._collect_updates()
        return [] if 0 <= gap <= self._config.max_frame_gap else self._end_all_tracks()

    def _process_keyframe(self, frame: Frame) -> list[Track]:
        frames, self._frames = self._frames, [frame]
        self._is_still_image = frame.time - self._keyframe_time > 2 * self._config.keyframe_interval
        self._keyframe_time = frame.time
        updated_tracks, detector = [], self._motion_detector
        if detector and detector.frame_size == frame.size:
            cut_indices = detector.advance_keyframe(frames)
        else:
            cut_indices = []
            # The boxes are invalid, but the tracklets can still be re-identified.
            self._locate_departures(self._tracked_faces, frames[:-1], frame.time)
            self._tracked_faces, self._motion_detector = [], None
        previous_keyframe, new_frames = frames[0], frames[max(cut_indices, default=1) :]
        if cut_indices:
            updated_tracks = self._handle_cut(frames, cut_indices[0])
            self.shot_boundary_time = new_frames[0].time
        is_new_shot = self._motion_detector is None
        if self._motion_detector is None:
            self._motion_detector, frames = MotionGatedDetector(self._roi_detector, frame), [frame]
            self._earlier_keyframes.clear()
        self._update_positions(frames)
        # At a low frame rate all motion is abrupt, so a face that continues rules out a slide.
        is_new_slide = (
            frame.is_recorded
            and not any(f.tracker.is_continuous for f in self._get_visible_faces(frame.time))
            and (is_new_shot or self._motion_detector.is_slide_change(frames))
        )
        if is_new_slide:
            self._confirm_slide_faces(previous_keyframe)
            self._motion_detector.schedule_coarse_pass()
        self._is_new_slide = is_new_slide
        self._add_new_faces(self._motion_detector, frames)
        self._record_positions(frame, new_frames)
        self._identify_faces(frame)
        self._earlier_keyframes.extend(frames[:-1][:1])
        timeout = self._config.lost_track_timeout
        expired_tracklets = [
            t for t in self._tracklets if t.is_replaced or frame.time - t.trajectory.end > timeout
        ]
        return updated_tracks + self._end_tracklets(expired_tracklets) + self._collect_updates()

    def _handle_cut(self, frames: list[Frame], cut_index: int) -> list[Track]:
        """End every track before `frames[cut_index]`. The first of `frames` is a keyframe."""
        self._verify_identities(self._tracked_faces, frames[0])
        self._locate_departures(self._tracked_faces, frames[:cut_index], frames[cut_index].time)
        self._confirm_slide_faces(frames[0])
        return self._collect_updates() + self._end_shot()

    def _update_positions(self, frames: list[Frame]) -> None:
        time, timeout = frames[-1].time, self._config.redetection_timeout
        for face in self._tracked_faces:
            face.tracker.update(frames)
        visible_faces, merged_faces = self._get_visible_faces(time), []
        for first, second in combinations(visible_faces, 2):
            if compute_iou(first.tracker.box, second.tracker.box) > self._config.same_face_iou:
                first.tracker.is_continuous = False
                merged_faces.append(second)
        continuous_faces = [face for face in visible_faces if face.tracker.is_continuous]
        lost_faces = [face for face in self._tracked_faces if face not in continuous_faces]
        self._verify_identities(lost_faces, frames[0])
        self._locate_departures(lost_faces + merged_faces, frames[:-1], time)
        self._tracked_faces = [
            face
            for face in self._tracked_faces
            if face not in merged_faces
            and time - face.tracker.last_seen_time <= (timeout if face.tracklet else 0)
        ]

    def _add_new_faces(self, detector: MotionGatedDetector, frames: list[Frame]) -> None:
        frame = frames[-1]
        tracked_boxes = [face.tracker.box for face in self._get_visible_faces(frame.time)]
        # A trajectory that overlapped a lost tracklet in time could not be joined to it.
        loss_times = [lost.trajectory.end for lost in self._get_lost_tracklets(frame.time)]
        keyframes = [
            k for k in self._earlier_keyframes if k.time > max(loss_times, default=-math.inf)
        ]
        for detection in detector.detect_new_faces(frame, tracked_boxes):
            face = TrackedFace(self._roi_detector, frame, detection)
            face.track_backward(frames, keyframes)
            self._tracked_faces.append(face)

    def _record_positions(self, frame: Frame, new_frames: list[Frame]) -> None:
        """Record each face in `frame`. `new_frames` are its shot's since the previous keyframe."""
        # An arrival before another track's departure would make one face seem to be two.
        departures = filter(None, (tracklet.trajectory.departure for tracklet in self._tracklets))
        min_time = max((time for time, _ in departures), default=-math.inf)
        arrival_frames = [f for f in new_frames if f.is_recorded and f.time > min_time]
        for tracked_face in self._get_visible_faces(frame.time):
            tracked_face.record_position(frame, self._is_new_slide)
            tracked_face.locate_arrival(arrival_frames)

    def _locate_departures(
        self, tracked_faces: list[TrackedFace], frames: list[Frame], end_time: float
    ) -> None:
        for tracked_face in tracked_faces:
            tracked_face.locate_departure(frames, end_time)

    def _confirm_slide_faces(self, keyframe: Frame) -> None:
        """Before an abrupt change, confirm the good faces of a `keyframe` that followed another."""
        for tracklet in self._tracklets if self._is_new_slide else ():
            is_unconfirmed = tracklet.id is None and tracklet.trajectory.end == keyframe.time
            if is_unconfirmed and tracklet.best_quality >= self._config.good_quality:
                tracklet.id = next(self._track_ids)

    def _identify_faces(self, frame: Frame) -> None:
        for tracked_face in self._get_visible_faces(frame.time):
            if face := tracked_face.embed_if_useful(frame):
                self._associate_face(tracked_face, face)

    def _verify_open_tracks(self) -> list[Track]:
        if self._frames:
            self._verify_identities(self._tracked_faces, self._frames[0])
        replaced_tracklets = [tracklet for tracklet in self._tracklets if tracklet.is_replaced]
        return self._end_tracklets(replaced_tracklets) + self._collect_updates()

    def _verify_identities(self, tracked_faces: list[TrackedFace], frame: Frame) -> None:
        """Embed faces in their last keyframe, because no single step reveals a dissolve."""
        for tracked_face in tracked_faces:
            if face := tracked_face.embed_for_verification(frame):
                self._associate_face(tracked_face, face)

    def _associate_face(self, tracked_face: TrackedFace, face: Face) -> None:
        """Add `face` to a tracklet, and drop any other tracked face that had that tracklet."""
        if tracklet := tracked_face.associate_face(face, self._get_lost_tracklets(face.time)):
            if tracklet not in self._tracklets:
                self._tracklets.append(tracklet)
            self._tracked_faces = [
                f for f in self._tracked_faces if f is tracked_face or f.tracklet is not tracklet
            ]

    def _get_lost_tracklets(self, time: float) -> list[Tracklet]:
        visible_tracklets = {face.tracklet for face in self._get_visible_faces(time)}
        return [tracklet for tracklet in self._tracklets if tracklet not in visible_tracklets]

    def _get_visible_faces(self, time: float) -> list[TrackedFace]:
        return [face for face in self._tracked_faces if face.tracker.last_seen_time >= time]

    def _collect_updates(self, min_box_count: int = 2) -> list[Track]:
        """Confirm the tracklets with `min_box_count` boxes, and return those that have changed."""
        updated_tracks = []
        for tracklet in self._tracklets:
            if tracklet.id is None and len(tracklet.trajectory.timed_boxes) >= min_box_count:
                tracklet.id = next(self._track_ids)
            if tracklet.id is not None and tracklet.has_unreported_changes:
                tracklet.has_unreported_changes = False
                updated_tracks.append(tracklet.to_track())
        return updated_tracks

    def _end_shot(self) -> list[Track]:
        self._tracked_faces, self._motion_detector = [], None
        return self._end_tracklets(self._tracklets)

    def _end_tracklets(self, tracklets: list[Tracklet]) -> list[Track]:
        self._tracklets = [tracklet for tracklet in self._tracklets if tracklet not in tracklets]
        self._tracked_faces = [f for f in self._tracked_faces if f.tracklet not in tracklets]
        return [tracklet.to_track(ended=True) for tracklet in tracklets if tracklet.id is not None]
