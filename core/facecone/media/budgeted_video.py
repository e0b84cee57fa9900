"""A video whose decoders and buffered frames are admitted against the memory budget."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from facecone.media.frame import MAX_PIXELS, Frame
from facecone.media.memory_budget import DECODE_BUDGET, LONG_TASK_HEADROOM_BYTES, MAX_TASK_BYTES
from facecone.media.video import Video

_OPENING_BYTES = 6 * MAX_PIXELS
"""Opening decodes the first frame, whose size is not known before."""
_BYTES_PER_PIXEL = 48
"""Per decoder: 20 reference and buffered frames in YUV 4:2:0, and 6 keyframes in BGR."""
_CHUNK_DECODER_COUNT = 2
"""The decoders that the server runs at once on a seekable file."""


class BudgetedVideo(Video):
    """Reserves memory from its first read until it is closed, so a probe never waits for a scan.

    The decoders of one `path` share the first one's reservation, because it waits for the others.
    """

    def __init__(self, file: BinaryIO, name: str, resources: ExitStack, path: Path | None) -> None:
        self._owners = [path] if path else []
        self._decoder_count, self._is_admitted = 1, False
        self._reservations = resources.enter_context(ExitStack())
        with DECODE_BUDGET.reserve_bytes(_OPENING_BYTES, self._owners):
            super().__init__(file, name, resources)

    def estimate_memory_bytes(self) -> int:
        """Return the peak memory of one decoder, with the tracker that reads it."""
        return _BYTES_PER_PIXEL * self.size[0] * self.size[1]

    def can_seek(self, time: float) -> bool:
        """Also return False if parallel decoders would exceed the budget."""
        is_affordable = _CHUNK_DECODER_COUNT * self.estimate_memory_bytes() <= MAX_TASK_BYTES
        is_seekable = is_affordable and super().can_seek(time)
        self._decoder_count = _CHUNK_DECODER_COUNT if is_seekable else 1
        return is_seekable

    def read_frames(self, start: float = 0.0, sparse: bool = False) -> Iterator[Frame]:
        if not self._is_admitted:
            reservation = DECODE_BUDGET.reserve_bytes(
                self._decoder_count * self.estimate_memory_bytes(),
                self._owners,
                headroom=LONG_TASK_HEADROOM_BYTES,
                can_time_out=False,
            )
            self._reservations.enter_context(reservation)
            self._is_admitted = True
        return super().read_frames(start, sparse)
