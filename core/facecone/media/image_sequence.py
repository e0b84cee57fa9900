"""An image file with several pages or frames, read as a video."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import BinaryIO

from facecone.errors import InvalidInputError
from facecone.media.formats import read_pages
from facecone.media.formats.page import ImagePage, translate_errors
from facecone.media.frame import MAX_PIXELS, Frame, Media
lazy from facecone.media.capture_time import read_exif_time
lazy from facecone.media.properties import MediaProperties

_BUFFERED_FRAME_COUNT = 20
_BUFFERED_PAGE_COUNT = 6
"""The images that the tracker holds where each is a keyframe, as in a document."""


class ImageSequence(Media):
    """Each image lasts its `ImagePage.duration`. One above `MAX_PIXELS` is reduced."""

    is_photo = False
    duration = None

    def __init__(self, file: BinaryIO, name: str, resources: ExitStack) -> None:
        """Take ownership of `resources`, once the first frame has been decoded."""
        self.warnings = []
        self._file, self._name = file, name
        first_frame = next(frames := self._decode_frames(), None)
        if first_frame is None:
            detail = f"{name} is damaged: none of its images can be read"
            raise InvalidInputError("damaged_media", detail)
        self._unread_frames: Iterator[Frame] | None = chain([first_frame], frames)
        self.size = first_frame.size
        self._resources = resources.pop_all()

    def read_frames(self, start: float = 0.0, sparse: bool = False) -> Iterator[Frame]:
        frames, self._unread_frames = self._unread_frames or self._decode_frames(), None
        return (frame for frame in frames if frame.time >= start)

    def read_properties(self) -> MediaProperties:
        self._unread_frames = None
        return MediaProperties(captured=read_exif_time(self._file))

    def close(self) -> None:
        self._unread_frames = None
        self._resources.close()

    def _decode_frames(self) -> Iterator[Frame]:
        time = 0.0
        try:
            for page in read_pages(self._file, self._name):
                if frame := self._decode_page(page, time):
                    yield frame
                time += page.duration
        except InvalidInputError as error:
            self._add_warning(f"{error.detail}; the images from {time:g} s on were not read")

    def _decode_page(self, page: ImagePage, time: float) -> Frame | None:
        try:
            page.check_limits(self._name)
            with translate_errors(self._name):
                image = page.decode_upright(page.compute_reduction(MAX_PIXELS))
        except InvalidInputError as error:
            self._add_warning(f"{error.detail}; some of its images were skipped")
            return None
        frame = Frame.from_array(image, time)
        frame.is_recorded, frame.duration = True, page.duration
        return frame

    def _add_warning(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)


def estimate_sequence_bytes(page: ImagePage) -> int:
    """Return the peak memory for tracking a sequence of images like `page`."""
    image_count = _BUFFERED_FRAME_COUNT if page.is_animation_frame else _BUFFERED_PAGE_COUNT
    return page.estimate_memory_bytes() + image_count * page.estimate_image_bytes(MAX_PIXELS)
