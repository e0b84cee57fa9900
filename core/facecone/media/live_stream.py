"""A camera's stream, read as a video of unknown length."""

import math
from collections.abc import Iterator
from itertools import chain

from facecone.errors import FaceconeError
from facecone.media.frame import Frame, Media
from facecone.media.stream import CameraStream


class LiveStream(Media):
    """Its frames can be read once, and are timed from the first. Any thread may close it."""

    is_photo = False
    duration = None

    def __init__(self, url: str, max_duration: float = math.inf) -> None:
        """Connect, and wait for the first frame."""
        self.warnings = []
        self.error: FaceconeError | None = None
        """What ended the stream early. Like the damage in a file, it is also a warning."""
        self._stream, self._max_duration = CameraStream(url), max_duration
        frames = self._stream.read_frames()
        first_frame = next(frames)
        self.size, self._start_time = first_frame.size, first_frame.time
        self._frames = chain([first_frame], frames)

    def read_frames(self, start: float = 0.0, sparse: bool = False) -> Iterator[Frame]:
        try:
            for frame in self._frames:
                frame.time -= self._start_time
                if frame.time > self._max_duration:
                    return
                if frame.time >= start:
                    yield frame
        except FaceconeError as error:
            self.error = error
            self.warnings.append(error.detail)

    def close(self) -> None:
        self._stream.close()
