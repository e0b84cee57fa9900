"""Collects the boxes of each tracklet, and embeds its face wherever the person may have changed."""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, pairwise

import cv2

from facecone.arrays import Image, Vector
from facecone.faces import Detection, Model
from facecone.faces.detectors import MIN_CONFIDENCE
from facecone.redaction.dense_tracker import TrackedFrame
from facecone.redaction.face_views import ExpectedFace, detect_expected_faces
from facecone.redaction.frame_search import WORKER_COUNT
from facecone.tracking.boxes import get_box
from facecone.tracking.config import DEFAULT_CONFIG

_SAMPLE_INTERVAL = 1.0
"""The maximum seconds between two embeddings of a face."""
_MAX_PENDING_SAMPLES = 8
_PATCH_SIZE, _PATCH_MARGIN = 20, 4
_MIN_CONTINUITY_NCC = 0.8
"""The NCC between consecutive frames below which both are embedded."""


@dataclass(eq=False, slots=True)
class FaceSample:
    """The embedding of a face in one frame."""

    frame_index: int
    embedding: Vector | None = None
    """None if the face is too small, blurred or uncertain to be recognized."""
    quality: float = 0.0


@dataclass(eq=False)
class DenseTracklet:
    """One followed face."""

    boxes: array[float] = field(default_factory=lambda: array("d"))
    """Rows of frame index, x0, y0, x1, y1, for the frames in which the face was detected."""
    segments: list[list[FaceSample]] = field(default_factory=list)
    """The runs of frames in which the face changes gradually. Each is sampled at both ends."""
    max_confidence: float = 0.0


@dataclass(eq=False)
class FootageAnalysis:
    """The faces in a photo or video."""

    times: array[float] = field(default_factory=lambda: array("d"))
    """Seconds, by frame index."""
    max_side: int = 0
    """The longest side of any frame, in pixels."""
    shot_starts: list[int] = field(default_factory=list)
    """The index of each shot's first frame."""
    tracklets: dict[int, DenseTracklet] = field(default_factory=lambda: defaultdict(DenseTracklet))


def collect_tracklets(frames: Iterable[TrackedFrame], model: Model | None) -> FootageAnalysis:
    """Return the tracklets of `frames`. Without a `model`, they have no segments."""
    analysis, pending = FootageAnalysis(), deque[Future[None]]()
    with ThreadPoolExecutor(WORKER_COUNT, "Face embedding") as pool:
        for task in _record_frames(analysis, frames, model):
            pending.append(pool.submit(task))
            if len(pending) > _MAX_PENDING_SAMPLES:
                pending.popleft().result()
        for future in pending:
            future.result()
    return analysis


def _record_frames(
    analysis: FootageAnalysis, frames: Iterable[TrackedFrame], model: Model | None
) -> Iterator[Callable[[], None]]:
    """Add `frames` to `analysis`, and yield the task that embeds each new sample."""
    continuing_ids = set[int]()
    for index, (tracked, following) in enumerate(pairwise(chain(frames, [None]))):
        assert tracked is not None
        analysis.times.append(tracked.frame.time)
        if tracked.starts_shot:
            analysis.shot_starts.append(index)
            analysis.max_side = max(analysis.max_side, *tracked.frame.size)
        continued_ids, continuing_ids = continuing_ids, set()
        for tracklet_id, detection in tracked.detections.items():
            tracklet = analysis.tracklets[tracklet_id]
            tracklet.boxes.extend((index, *get_box(detection)))
            tracklet.max_confidence = max(tracklet.max_confidence, detection.confidence)
            if model is None:
                continue
            if tracklet_id not in continued_ids:
                tracklet.segments.append([])
            samples = tracklet.segments[-1]
            if following and _is_continuous(tracked, following, tracklet_id):
                continuing_ids.add(tracklet_id)
                if samples and (
                    following.frame.time - analysis.times[samples[-1].frame_index]
                    <= _SAMPLE_INTERVAL
                ):
                    continue
            samples.append(FaceSample(index))
            if detection.confidence >= MIN_CONFIDENCE:
                yield partial(_embed_sample, samples[-1], model, tracked.frame.image, detection)


def _is_continuous(tracked: TrackedFrame, following: TrackedFrame, tracklet_id: int) -> bool:
    """Return whether the tracklet's face in `following` is the one in `tracked`, a little moved."""
    if (next_detection := following.detections.get(tracklet_id)) is None:
        return False
    detection = tracked.detections[tracklet_id]
    template = tracked.frame.get_gray_thumbnail((_PATCH_SIZE,) * 2, get_box(detection))
    # The region has the template's scale, because the sizes of detected boxes jitter.
    region_size = _PATCH_SIZE + 2 * _PATCH_MARGIN
    half_size = (detection.box[2:] - detection.center) * region_size / _PATCH_SIZE
    x0, y0, x1, y1 = (*(next_detection.center - half_size), *(next_detection.center + half_size))
    region = following.frame.get_gray_thumbnail((region_size,) * 2, (x0, y0, x1, y1))
    ncc_score = cv2.matchTemplate(region, template, cv2.TM_CCOEFF_NORMED).max()
    return bool(ncc_score >= _MIN_CONTINUITY_NCC)


def _embed_sample(sample: FaceSample, model: Model, image: Image, detection: Detection) -> None:
    """Set the sample's embedding, with the landmarks of an enlarged view, if it is recognizable."""
    [view] = detect_expected_faces(model.detector, image, [ExpectedFace.from_detection(detection)])
    if (
        view
        and view.confidence >= DEFAULT_CONFIG.min_confidence
        and model.estimate_quality(image, view) >= DEFAULT_CONFIG.min_quality
    ):
        face = model.embed_face(image, view)
        sample.embedding, sample.quality = face.embedding, face.quality
