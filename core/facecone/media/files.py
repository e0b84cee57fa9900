"""Opens a file as a photo or a video, according to its content, within the memory budget."""

import io
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from facecone.arrays import Image
from facecone.errors import InvalidInputError
from facecone.media.formats import read_pages
from facecone.media.formats.page import MAX_PHOTO_PIXELS
from facecone.media.frame import MAX_PIXELS, Media
from facecone.media.image_sequence import ImageSequence, estimate_sequence_bytes
from facecone.media.memory_budget import DECODE_BUDGET, LONG_TASK_HEADROOM_BYTES, Reservation
from facecone.media.photo import Photo
lazy from facecone.media.budgeted_video import BudgetedVideo

type Source = Path | BinaryIO

PREVIEW_SIDE = 1280
"""The `min_side` in pixels at which a photo is validated. Face detection reuses that decode."""
_MAX_PROBED_PAGES = 256
"""The images of a sequence from which its memory use is estimated."""
_MAX_PROBE_BYTES = 200_000_000


@dataclass(frozen=True)
class _ImageProbe:
    """What the headers of an image file say."""

    is_sequence: bool
    peak_bytes: int
    image_bytes: int
    """The size of the first decoded image."""


def open_file(source: Source, name: str | None = None) -> Media:
    """Do what `open_media` does for a path or a binary file."""
    name = name or _get_default_name(source)
    with ExitStack() as resources:
        file = _open_binary(source, name, resources)
        probe = _probe_image(file, name, source)
        if probe is None:
            return BudgetedVideo(file, name, resources, _get_path(source))
        headroom = LONG_TASK_HEADROOM_BYTES if probe.is_sequence else 0
        resources.enter_context(DECODE_BUDGET.reserve_bytes(probe.peak_bytes, headroom=headroom))
        if probe.is_sequence:
            return ImageSequence(file, name, resources)
        photo = resources.enter_context(_load_photo(file, name, resources.pop_all()))
        photo.decode_image(PREVIEW_SIDE)
        resources.pop_all()
        return photo


def open_photo(source: Source, name: str | None = None) -> Media:
    """Open the first image of a file as a photo, even if it has others.

    Takes and raises what `open_file` does, but a damaged JPEG raises only when it is decoded.
    """
    name = name or _get_default_name(source)
    with ExitStack() as resources:
        file = _open_binary(source, name, resources)
        peak_bytes = _probe_photo(file, name, MAX_PHOTO_PIXELS)
        resources.enter_context(DECODE_BUDGET.reserve_bytes(peak_bytes))
        return _load_photo(file, name, resources.pop_all())


def read_image(source: Source, name: str | None = None) -> Image:
    """Decode an image as a frame of a live stream: upright BGR, of at most `MAX_PIXELS`.

    The result counts toward the memory budget until it is deallocated.
    Takes and raises what `open_file` does.
    """
    name = name or _get_default_name(source)
    with ExitStack() as resources:
        file = _open_binary(source, name, resources)
        peak_bytes = _probe_photo(file, name, MAX_PIXELS)
        reservation = DECODE_BUDGET.reserve_bytes(peak_bytes, headroom=LONG_TASK_HEADROOM_BYTES)
        with reservation, _load_photo(file, name, ExitStack()) as photo:
            image = photo.decode_image()
            reservation.transfer_to(image, image.nbytes)
            return image


def reserve_for_files(sources: Iterable[Source], retained_count: int) -> Reservation:
    """Reserve memory for the calling thread to open `sources` one at a time.

    Args:
        retained_count: How many decoded photos the thread keeps while it opens the next file.
    """
    peak_bytes, image_sizes = 0, list[int]()
    for source in sources:
        # An invalid file takes no memory. Its error is raised again when the caller opens it.
        with suppress(InvalidInputError), ExitStack() as resources:
            file = _open_binary(source, name := _get_default_name(source), resources)
            if probe := _probe_image(file, name, source):
                peak_bytes = max(peak_bytes, probe.peak_bytes)
                image_sizes.append(probe.image_bytes)
            else:
                with BudgetedVideo(file, name, ExitStack(), _get_path(source)) as video:
                    peak_bytes = max(peak_bytes, video.estimate_memory_bytes())
    retained_sizes = sorted(image_sizes, reverse=True)[: min(retained_count, len(image_sizes) - 1)]
    return DECODE_BUDGET.reserve_bytes(peak_bytes + sum(retained_sizes))


def _probe_image(file: BinaryIO, name: str, source: Source) -> _ImageProbe | None:
    """Check the limits, or return None if `file` is not in one of the formats of `read_pages`."""
    file_size = file.seek(0, io.SEEK_END)
    with _reserve_for_headers(file_size, _get_path(source)):
        pages = read_pages(file, name)
        if (first_page := next(pages, None)) is None:
            return None
        first_page.check_limits(name)
        sequence_sizes = [estimate_sequence_bytes(first_page)]
        try:
            sequence_sizes += map(estimate_sequence_bytes, islice(pages, _MAX_PROBED_PAGES))
            is_sequence = len(sequence_sizes) > 1
        except InvalidInputError:  # a sequence reports the damage after its first image
            is_sequence = True
        peak_bytes = max(sequence_sizes) if is_sequence else first_page.estimate_memory_bytes()
        file_bytes = min(file_size, _MAX_PROBE_BYTES)
        return _ImageProbe(is_sequence, peak_bytes + file_bytes, first_page.estimate_image_bytes())


def _probe_photo(file: BinaryIO, name: str, max_pixels: int) -> int:
    """Check the limits of the first image, and return the bytes to reserve for it."""
    file_size = file.seek(0, io.SEEK_END)
    with _reserve_for_headers(file_size):
        if (page := next(read_pages(file, name, include_video=True), None)) is None:
            raise InvalidInputError("not_media", f"{name} is not an image in a known format")
        page.check_limits(name, max_pixels)
        return page.estimate_memory_bytes() + min(file_size, _MAX_PROBE_BYTES)


def _reserve_for_headers(file_size: int, path: Path | None = None) -> Reservation:
    """The WebP, AVIF, HEIF and JPEG XL libraries read the whole file to parse its header."""
    return DECODE_BUDGET.reserve_bytes(min(2 * file_size, _MAX_PROBE_BYTES), [path] if path else [])


def _load_photo(file: BinaryIO, name: str, resources: ExitStack) -> Photo:
    """Take ownership of `resources`, and close them on an error."""
    with resources:
        return Photo(next(read_pages(file, name, include_video=True)), file, name, resources)


def _get_path(source: Source) -> Path | None:
    return source if isinstance(source, Path) else None


def _get_default_name(source: Source) -> str:
    return source.name if isinstance(source, Path) else "the file"


def _open_binary(source: Source, name: str, resources: ExitStack) -> BinaryIO:
    try:
        file = resources.enter_context(source.open("rb")) if isinstance(source, Path) else source
        file.seek(0)
        is_empty = not file.read(1)
    except OSError as error:
        detail = f"{name} cannot be read: {error.strerror or error}"
        raise InvalidInputError("not_media", detail) from error
    if is_empty:
        raise InvalidInputError("not_media", f"{name} is empty")
    return file
