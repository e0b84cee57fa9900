"""The pages of a TIFF or BigTIFF, in any sample type, layout and color space."""

import io
import logging
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO, cast

import cv2
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile

from facecone.arrays import Image
from facecone.media.formats.page import ImagePage
from facecone.media.formats.pillow import PillowPage, open_header
from facecone.media.formats.pixels import Samples, assemble_image, convert_samples, scale_levels
from facecone.media.orientation import Orientation
lazy from facecone.media.formats.camera_raw import CameraRawPage

type _Ifd = Any
"""An image file directory: a `tifffile.TiffPage`."""

_SENSOR_DATA = PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW
_AUXILIARY_DATA = PHOTOMETRIC.MASK, PHOTOMETRIC.DEPTH_MAP, PHOTOMETRIC.SEMANTIC_MASK
_GRAY = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE
_ALPHA = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA
_READ_BUFFER_BYTES = 8_000_000

# Damage is reported through the file's own error or warnings.
logging.getLogger("tifffile").disabled = True


class TiffPage(ImagePage):
    def __init__(self, ifd: _Ifd) -> None:
        self._ifd = ifd
        self.stored_size = ifd.imagewidth, ifd.imagelength
        self.orientation = Orientation.from_exif(ifd.tags.valueof("Orientation"))
        # Beside the result, one strip or tile is held both compressed and decoded.
        segment_bytes = int(np.prod(ifd.chunks, dtype=float)) * np.dtype(ifd.dtype).itemsize
        segment_bytes += max(ifd.databytecounts, default=0)
        self.decoder_bytes = ifd.nbytes + (0 if ifd.is_contiguous else segment_bytes)

    def decode_stored(self, reduction: int) -> Image:
        ifd = self._ifd
        array = ifd.asarray(squeeze=False, maxworkers=1, buffersize=_READ_BUFFER_BYTES)
        # The axes are plane, depth, row, column and sample; planes or samples have length 1.
        samples = array[0, 0] if len(array) == 1 else np.moveaxis(array[:, 0, ..., 0], 0, -1)
        if ifd.photometric == PHOTOMETRIC.PALETTE:
            return self._apply_palette(samples[..., 0], reduction)
        if ifd.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB) and samples.shape[2] >= 3:
            return self._convert_lab(samples, reduction)
        is_gray = ifd.photometric in _GRAY or samples.shape[2] < 3
        is_cmyk = ifd.photometric == PHOTOMETRIC.SEPARATED and samples.shape[2] >= 4
        color_count = 1 if is_gray else 4 if is_cmyk else 3
        has_alpha = samples.shape[2] > color_count and next(iter(ifd.extrasamples), 0) in _ALPHA
        bit_depth = 8 if isinstance(ifd.bitspersample, tuple) else ifd.bitspersample
        convert = partial(convert_samples, samples, reduction, color_count, has_alpha, bit_depth)
        if is_cmyk:
            return convert(_convert_cmyk)
        is_inverted = ifd.photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED)
        return convert(np.invert) if is_inverted else convert()

    def _apply_palette(self, indexes: Samples, reduction: int) -> Image:
        colormap = np.transpose(self._ifd.colormap)
        palette = scale_levels(colormap, 0, 65535 if colormap.max() > 255 else 255)
        return assemble_image(
            lambda top, bottom: palette.take(indexes[top:bottom], axis=0),
            self.stored_size,
            reduction,
        )

    def _convert_lab(self, samples: Samples, reduction: int) -> Image:
        # OpenCV expects a* and b* with an offset of 128, as in ICCLAB. In CIELAB they are signed.
        is_signed = self._ifd.photometric == PHOTOMETRIC.CIELAB
        offsets = np.array([0, 128, 128], np.uint8) * is_signed

        def read_strip(top: int, bottom: int) -> Samples:
            lab = (samples[top:bottom, :, :3] >> 8 * (samples.itemsize - 1)).astype(np.uint8)
            return cast(Samples, cv2.cvtColor(lab + offsets, cv2.COLOR_Lab2RGB))

        return assemble_image(read_strip, self.stored_size, reduction)


def read_tiff_pages(file: BinaryIO) -> Iterator[ImagePage]:
    """Yield each page at its full resolution, but no thumbnail or mask."""
    tiff = TiffFile(file, name="image.tif", size=file.seek(0, io.SEEK_END), offset=0)
    has_page, largest_thumbnail = False, None
    for index in range(len(tiff.pages)):
        parent: _Ifd = tiff.pages[index]
        ifds = [
            ifd
            for ifd in [parent, *(parent.pages or ())]
            if _count_pixels(ifd) and not ifd.is_mask and ifd.photometric not in _AUXILIARY_DATA
        ]
        if sensor_ifds := [ifd for ifd in ifds if ifd.photometric in _SENSOR_DATA]:
            ifd = max(sensor_ifds, key=_count_pixels)
            yield CameraRawPage(file, (ifd.imagewidth, ifd.imagelength), ifd.samplesperpixel)
            return
        if not ifds:
            continue
        ifd = max(ifds, key=_count_pixels)
        if not ifd.is_reduced:
            has_page = True
            needs_libtiff = ifd is parent and _needs_libtiff(ifd)
            yield _create_libtiff_page(file, index) if needs_libtiff else TiffPage(ifd)
        else:
            largest_thumbnail = max(largest_thumbnail or ifd, ifd, key=_count_pixels)
    if not has_page:
        if largest_thumbnail is None:
            raise ValueError("it has no image file directory with pixels")
        yield TiffPage(largest_thumbnail)


def _needs_libtiff(ifd: _Ifd) -> bool:
    """tifffile converts YCbCr only inside JPEG compression, and not in its obsolete variant."""
    is_raw_ycbcr = ifd.photometric == PHOTOMETRIC.YCBCR and ifd.compression != COMPRESSION.JPEG
    return bool(is_raw_ycbcr or ifd.compression == COMPRESSION.OJPEG)


def _create_libtiff_page(file: BinaryIO, index: int) -> ImagePage:
    (header := open_header(file)).seek(index)
    return PillowPage(header, partial(open_header, file), index)


def _convert_cmyk(cmyk: Samples) -> Samples:
    rgb = (255 - cmyk[..., :3]).astype(np.uint16) * (255 - cmyk[..., 3:]) // 255
    return cast(Samples, rgb.astype(np.uint8))


def _count_pixels(ifd: _Ifd) -> int:
    return int(ifd.imagewidth * ifd.imagelength)
