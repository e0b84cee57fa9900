"""Encodes a frame as a small JPEG."""

import cv2

from facecone.arrays import Image

MAX_SNAPSHOT_SIDE = 960


def encode_snapshot(image: Image) -> bytes:
    """Return `image` as a JPEG whose longest side is at most `MAX_SNAPSHOT_SIDE` pixels."""
    scale = min(1, MAX_SNAPSHOT_SIDE / max(image.shape[:2]))
    resized_image = cv2.resize(image, [max(1, round(side * scale)) for side in image.shape[1::-1]])
    return cv2.imencode(".jpg", resized_image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
