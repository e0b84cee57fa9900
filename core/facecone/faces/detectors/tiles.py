"""Face detection in overlapping tiles, in constant memory and in time linear in the pixels."""

import math
from itertools import product

import numpy as np

from facecone.arrays import Image
from facecone.faces.detectors import Detector
from facecone.faces.face import Detection
from facecone.faces.geometry import apply_nms, extract_roi

MAX_TILE_SIZE, TILE_OVERLAP = 1280, 192
"""In detector pixels. A face that is smaller than the overlap is whole in at least one tile."""
_EDGE_MARGIN = 8
"""A box within this many detector pixels of an edge between tiles may be a partial face."""
_TILE_ALIGNMENT = 32
"""Tiles start on the detector's coarsest anchor grid, so that tiling does not shift landmarks."""


def detect_in_tiles(detector: Detector, image: Image, reduction: int = 1) -> list[Detection]:
    """Detect the faces that are whole in a tile of `image`, downscaled by `reduction`."""
    height, width = image.shape[:2]
    faces: list[Detection] = []
    tiles = product(_split_axis(height, reduction), _split_axis(width, reduction))
    for (y0, y1), (x0, x1) in tiles:
        box = np.array([x0, y0, x1, y1], np.float32)
        is_inner_edge = box != [0, 0, width, height]
        roi = extract_roi(image, 1 / reduction, box)
        for face in map(roi.to_source, detector(roi.image)):
            edge_distances = (face.box - box) * [1, 1, -1, -1] / reduction
            if (edge_distances[is_inner_edge] > _EDGE_MARGIN).all():
                faces.append(face)
    return apply_nms(faces, [face.confidence for face in faces])


def _split_axis(length: int, reduction: int) -> list[tuple[int, int]]:
    """Return each tile's start and end. Equal sizes spare the detector a change of input shape."""
    overlap, alignment = TILE_OVERLAP * reduction, _TILE_ALIGNMENT * reduction
    covered_length = max(length - overlap, 1)
    tile_count = math.ceil(covered_length / (MAX_TILE_SIZE * reduction - overlap))
    stride = math.ceil(covered_length / tile_count / alignment) * alignment
    starts = range(0, covered_length, stride)
    return [(start, min(start + stride + overlap, length)) for start in starts]
