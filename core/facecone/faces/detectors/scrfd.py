"""The SCRFD face detector (Guo, Deng, Lattas and Zafeiriou 2022), with five landmarks."""

from itertools import batched

import cv2
import numpy as np

from facecone.arrays import Image
from facecone.faces.detectors import MIN_CONFIDENCE, ROI_SIZES, check_output_count
from facecone.faces.detectors.anchors import STRIDES, build_anchors, pad_to_stride
from facecone.faces.face import Detection
from facecone.faces.geometry import apply_nms
from facecone.inference.session import InferenceSession

SCORES, CONFIDENCES = (0.3, 0.55, 0.72, 0.83, 1.0), (0.6, 0.8, 0.89, 0.93, 0.97)
"""Maps SCRFD's scores to YuNet's scale, for which every confidence threshold is set.

The points match the two detectors' quantiles on LFW, CFP and FRMDB. A lower score is no face.
"""
_ANCHORS_PER_CELL = 2
_HEAD_WIDTHS = 1, 4, 10
"""Scores, distances to the box's sides and landmark offsets, each an output for every stride."""
_OUTPUT_COUNT = len(_HEAD_WIDTHS) * len(STRIDES)


class ScrfdDetector:
    """A `Detector` for a `session` that takes samples of shape (3, height, width), of any size."""

    def __init__(self, session: InferenceSession) -> None:
        check_output_count(session, _OUTPUT_COUNT, "SCRFD")
        self._session = session

    def __call__(self, image: Image, min_confidence: float = MIN_CONFIDENCE) -> list[Detection]:
        height, width = image.shape[:2]
        padded = pad_to_stride(image)
        batch = cv2.dnn.blobFromImage(padded, 1 / 128, mean=(127.5,) * 3, swapRB=True)
        outputs = self._session.run(
            np.asarray(batch, np.float32), is_frequent_shape=(width, height) in ROI_SIZES
        )
        # The outputs of some exports have no batch axis.
        scores, distances, offsets = (
            np.concatenate([level.reshape(-1, head_width) for level in levels])
            for head_width, levels in zip(_HEAD_WIDTHS, batched(outputs, len(STRIDES)), strict=True)
        )
        (indices,) = (scores[:, 0] >= np.interp(min_confidence, CONFIDENCES, SCORES)).nonzero()
        anchors = build_anchors(*padded.shape[:2])[indices // _ANCHORS_PER_CELL].astype(np.float32)
        strides, signs = anchors[:, 2:], np.array([-1, -1, 1, 1], np.float32)
        boxes = (anchors[:, [0, 1] * 2] + signs * distances[indices]) * strides
        landmarks = ((anchors[:, [0, 1] * 5] + offsets[indices]) * strides).reshape(-1, 5, 2)
        confidences = np.interp(scores[indices, 0], SCORES, CONFIDENCES).tolist()
        detections = list(map(Detection, boxes, landmarks, confidences, strict=True))
        return apply_nms(detections, confidences)
