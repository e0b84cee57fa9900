"""The formats that Pillow decodes."""

import struct
import warnings
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
import PIL.Image
import pillow_heif
from PIL.ExifTags import Base as ExifTag

from facecone.arrays import Image
from facecone.media.formats import pixels
from facecone.media.formats.page import DEFAULT_FRAME_DURATION, MAX_PHOTO_PIXELS, ImagePage
from facecone.media.orientation import Orientation

# Pillow's full list has formats that start external programs, and some that match video files.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000")
_BYTES_PER_PIXEL = {"WEBP": 13, "AVIF": 11, "HEIF": 7, "JPEG2000": 18, "TIFF": 8}
"""The formats whose library has buffers beside Pillow's image, which takes up to 4 bytes."""

pillow_heif.register_heif_opener()
# Pillow's limit is below the sizes that phones produce. `ImagePage.check_limits` applies instead.
PIL.Image.MAX_IMAGE_PIXELS = MAX_PHOTO_PIXELS
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", "Corrupt EXIF data", module="PIL")
# glibc returns blocks above 32 MB to the system, but keeps smaller ones in each thread's arena.
PIL.Image.core.set_block_size(64 << 20)  # type: ignore[attr-defined]


class PillowPage(ImagePage):
    """The image at `index`. `get_header` returns a new header, or one that all frames share."""

    def __init__(
        self, header: PIL.Image.Image, get_header: Callable[[], PIL.Image.Image], index: int
    ) -> None:
        self._get_header, self._index = get_header, index
        self.stored_size = header.size
        if header.format == "AVIF":  # decoding reveals the actual duration
            self.duration = DEFAULT_FRAME_DURATION
        bytes_per_pixel = _BYTES_PER_PIXEL.get(header.format or "", 4)
        self.decoder_bytes = bytes_per_pixel * header.width * header.height

    def decode_stored(self, reduction: int) -> Image:
        image = self._get_header()
        image.seek(self._index)
        image.load()
        # Read after decoding: a decoder that applies the orientation itself clears the tag.
        self.stored_size, self.orientation = image.size, read_orientation(image)
        self.duration = image.info.get("duration", 0) / 1000 or self.duration

        def crop_rows(top: int, bottom: int) -> PIL.Image.Image:
            return image.crop((0, top, image.width, bottom))

        def read_levels(top: int, bottom: int) -> pixels.Samples:
            return np.asarray(crop_rows(top, bottom))

        # Pillow would clip 16- and 32-bit gray to white.
        is_deep = image.mode.startswith(("I", "F"))
        level_range = pixels.find_level_range(read_levels, image.size) if is_deep else None

        def read_strip(top: int, bottom: int) -> pixels.Samples:
            if level_range:
                return pixels.scale_levels(read_levels(top, bottom), *level_range)
            if image.has_transparency_data:
                rgba = np.asarray(crop_rows(top, bottom).convert("RGBA"))
                return pixels.composite_on_white(rgba[..., :3], rgba[..., 3:])
            return np.asarray(crop_rows(top, bottom).convert("RGB"))

        return pixels.assemble_image(read_strip, image.size, reduction)


def open_header(file: BinaryIO) -> PIL.Image.Image:
    """Return the undecoded image, or raise `PIL.UnidentifiedImageError`."""
    return PIL.Image.open(file, formats=_FORMATS)


def read_orientation(image: PIL.Image.Image) -> Orientation:
    """Return the EXIF orientation. An image with unreadable EXIF data is taken as upright."""
    try:
        return Orientation.from_exif(image.getexif().get(ExifTag.Orientation))
    except SyntaxError, struct.error, ValueError, TypeError, OSError, OverflowError:
        return Orientation()
