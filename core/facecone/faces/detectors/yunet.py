"""The YuNet face detector (Wu, Peng and Yu 2023), for faces of about 10 to 300 pixels."""

from itertools import batched

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Image, Matrix
from facecone.faces.detectors import MIN_CONFIDENCE, ROI_SIZES, check_output_count
from facecone.faces.detectors.anchors import STRIDES, build_anchors, pad_to_stride
from facecone.faces.face import Detection
from facecone.faces.geometry import apply_nms
from facecone.inference.session import InferenceSession, Tensor

_OUTPUT_COUNT = 4 * len(STRIDES)
"""Class scores, objectness, boxes and landmarks, in that order, each for every stride."""


class YuNetDetector:
    """A `Detector` for a `session` that takes BGR images of any size."""

    def __init__(self, session: InferenceSession) -> None:
        check_output_count(session, _OUTPUT_COUNT, "YuNet")
        self._session = session

    def __call__(self, image: Image, min_confidence: float = MIN_CONFIDENCE) -> list[Detection]:
        height, width = image.shape[:2]
        padded = pad_to_stride(image)
        # Test the unpadded size: a 4:3 photo may be padded to an ROI size, yet is run only once.
        outputs = self._session.run(padded[None], is_frequent_shape=(width, height) in ROI_SIZES)
        heads = (np.concatenate(levels, 1)[0] for levels in batched(outputs, len(STRIDES)))
        rows = _decode_outputs(min_confidence, build_anchors(*padded.shape[:2]), *heads)
        detections = [Detection(row[:4], row[4:14].reshape(5, 2), float(row[14])) for row in rows]
        return apply_nms(detections, [detection.confidence for detection in detections])


def _decode_outputs(
    min_confidence: float,
    anchors: NDArray[np.int32],
    scores: Tensor,
    objectness: Tensor,
    boxes: Tensor,
    offsets: Tensor,
) -> Matrix:
    """Return (n, 15) rows of box, landmarks and confidence, filtered by `min_confidence`."""
    squared_confidences = (scores * objectness).ravel()
    (indices,) = (squared_confidences >= min_confidence**2).nonzero()
    if not indices.size:
        return np.empty((0, 15), np.float32)
    anchors, boxes = anchors[indices], boxes[indices]
    positions, strides = anchors[:, :2], anchors[:, 2:]
    centers = (positions + boxes[:, :2]) * strides
    half_sizes = np.exp(boxes[:, 2:]) * strides / 2
    landmarks = (anchors[:, [0, 1] * 5] + offsets[indices]) * strides
    confidences = np.sqrt(np.minimum(squared_confidences[indices, None], 1))
    columns = [centers - half_sizes, centers + half_sizes, landmarks, confidences]
    return np.concatenate(columns, axis=1, dtype=np.float32)
