"""Encodes clips with the settings of a typical IP camera."""

from collections.abc import Iterable
from pathlib import Path

import av
import cv2

from benchmarks.cache import get_cache_path
from facecone.arrays import Image


def encode_camera_clip(name: str, images: Iterable[Image], fps: int) -> Path:
    """Return an H.264 file with a key frame every 2 s and no B-frames, cached under `name`."""
    path = get_cache_path(f"camera-{name}.mp4")
    if not path.exists():
        partial_path = path.with_suffix(".part")
        options = {"preset": "veryfast", "tune": "zerolatency", "g": str(2 * fps)}
        with av.open(str(partial_path), "w", format="mp4") as container:
            stream = container.add_stream("libx264", fps, options=options)
            for frame_index, image in enumerate(images):
                if frame_index == 0:
                    stream.cctx.height, stream.cctx.width = image.shape[:2]
                planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
            container.mux(stream.encode())
        partial_path.rename(path)
    return path
