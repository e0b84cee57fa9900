"""Decodes photos and video into upright frames with monotonic times."""

from facecone.media.files import (
    PREVIEW_SIDE,
    open_photo,
    read_image,
    reserve_for_files,
)
from facecone.media.frame import MAX_PIXELS, Frame, Media
from facecone.media.loader import open_media

__all__ = [
    "MAX_PIXELS",
    "PREVIEW_SIDE",
    "Frame",
    "Media",
    "open_media",
    "open_photo",
    "read_image",
    "reserve_for_files",
]
