"""Schedules the search passes over a video's frames, and runs them on all cores."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise

import cv2
import numpy as np

from facecone.arrays import Image
from facecone.cpus import count_cpus
from facecone.faces import Detection
from facecone.faces.detectors import Detector
from facecone.media import Frame
from facecone.redaction.search_passes import COARSE_PASS, SearchPass
from facecone.tracking.config import DEFAULT_CONFIG
from facecone.tracking.motion_gated_detector import is_shot_boundary

_THUMBNAIL_SIZE = 160, 90
_MIN_TRANSIENT_LEVELS, _MIN_TRANSIENT_CELLS = 24, 6
"""The gray levels by which, and the thumbnail cells in which, a one-frame insert must differ."""
WORKER_COUNT = min(count_cpus(), 4)
_PREFETCHED_FRAME_COUNT = 8


@dataclass(frozen=True, eq=False)
class SearchedFrame:
    """A frame, with the possible faces that its passes found."""

    frame: Frame
    starts_shot: bool
    proposals: list[Detection]


def search_frames(
    detector: Detector, frames: Iterable[Frame], all_passes: Sequence[SearchPass]
) -> Iterator[SearchedFrame]:
    """Yield each of `frames` in order, with the results of the passes that were due."""

    def run_passes(frame: Frame, starts_shot: bool, passes: list[SearchPass]) -> SearchedFrame:
        image = frame.image
        proposals = [*search_pass.detect(detector, image) for search_pass in passes]
        return SearchedFrame(frame, starts_shot, proposals)

    pending = deque[Future[SearchedFrame]]()
    with ThreadPoolExecutor(WORKER_COUNT, "Face search") as pool:
        for scheduled in _schedule_passes(frames, all_passes):
            pending.append(pool.submit(run_passes, *scheduled))
            if len(pending) > _PREFETCHED_FRAME_COUNT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _schedule_passes(
    frames: Iterable[Frame], all_passes: Sequence[SearchPass]
) -> Iterator[tuple[Frame, bool, list[SearchPass]]]:
    """Yield each frame, whether it starts a shot, and its passes: all at either end of a shot."""
    run_times = dict.fromkeys(all_passes, -math.inf)
    thumbnails = ((frame, frame.get_gray_thumbnail(_THUMBNAIL_SIZE)) for frame in frames)
    starts_shot, previous_thumbnail = True, None
    for current, following in pairwise(chain(thumbnails, [None])):
        assert current is not None
        frame, thumbnail = current
        ends_shot = (
            following is None
            or following[0].size != frame.size
            or is_shot_boundary(thumbnail, following[1], DEFAULT_CONFIG)
        )
        passes = list(all_passes)
        if following and previous_thumbnail is not None and not (starts_shot or ends_shot):
            # The next frame's time decides, so that a frame that is displayed for long gets all.
            passes = [p for p in passes if following[0].time - run_times[p] > p.interval]
            if COARSE_PASS not in passes and _has_transient(
                previous_thumbnail, thumbnail, following[1]
            ):
                passes.append(COARSE_PASS)
        run_times |= dict.fromkeys(passes, frame.time)
        yield frame, starts_shot, passes
        starts_shot, previous_thumbnail = ends_shot, thumbnail


def _has_transient(before: Image, thumbnail: Image, after: Image) -> bool:
    """Return whether `thumbnail` shows something that neither of its neighbors does."""
    difference = cv2.min(cv2.absdiff(thumbnail, before), cv2.absdiff(thumbnail, after))
    excess = cv2.subtract(difference, cv2.absdiff(before, after))
    # Erosion removes thin moving edges.
    excess = cv2.erode(excess, np.ones((2, 2), np.uint8))
    return int(np.count_nonzero(excess > _MIN_TRANSIENT_LEVELS)) >= _MIN_TRANSIENT_CELLS
