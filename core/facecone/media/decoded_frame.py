"""Converts a decoded video frame to its display orientation and aspect ratio."""

from functools import cached_property
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from facecone.arrays import Image
from facecone.media.frame import Box, Frame, resample
from facecone.media.orientation import Orientation

_LUMA_FIRST = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}
"""Pixel formats whose first plane is 8-bit luma."""
_MAX_PIXEL_ASPECT = 4
# Color matrices, as the MatrixCoefficients values of ITU-T H.273.
_BT709, _YCGCO, _BT2020 = 1, 8, 9
_SUPPORTED_MATRICES = {0, _BT709, 2, 4, 5, 6, 7, _BT2020}
"""Those that FFmpeg converts from. It raises an error for any other."""
_WIDE_GAMUT_MATRICES = {10, 13, 14}
"""Constant luminance and ICtCp, which BT.2020 approximates. BT.709 approximates the rest."""
_YCGCO_TO_BGR = np.array([[1, -1, -1, 256], [1, 1, 0, -128], [1, -1, 1, 0]], np.float32)
"""An affine transform of full-range 8-bit samples."""


class DecodedFrame(Frame):
    """Applies the orientation and the pixel aspect ratio, and deinterlaces: FFmpeg does not."""

    is_recorded = True

    def __init__(
        self, decoded: av.VideoFrame, time: float, orientation: Orientation, pixel_aspect: float
    ) -> None:
        self.time = time
        self._decoded = decoded
        self._orientation = orientation
        # As in players, square pixels change the width and keep the height.
        is_plausible = 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT
        width = max(1, round(decoded.width * pixel_aspect)) if is_plausible else decoded.width
        self.size = orientation.transform_size((width, decoded.height))

    def get_gray_thumbnail(self, size: tuple[int, int], box: Box | None = None) -> Image:
        if self._luma is None:
            return super().get_gray_thumbnail(size, box)
        if box is not None:
            stored_size = self._decoded.width, self._decoded.height
            box = self._orientation.to_stored_box(box, self.size, stored_size)
        return self._orientation(resample(self._luma, self._orientation.transform_size(size), box))

    @cached_property
    def _luma(self) -> Image | None:
        if self._decoded.format.name not in _LUMA_FIRST:
            return None
        plane = self._decoded.planes[0]
        padded_rows = np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)
        return padded_rows[:, : plane.width]

    def _convert_to_bgr(self) -> Image:
        image = _convert_colors(self._decoded)
        if self._decoded.interlaced_frame:
            image = image[::2]
        width, height = self._orientation.transform_size(self.size)
        if image.shape[:2] != (height, width):
            image = cast(Image, cv2.resize(image, (width, height)))
        return np.ascontiguousarray(self._orientation(image))


def _convert_colors(decoded: av.VideoFrame) -> Image:
    """Return the stored pixels as BGR, whatever the frame's color matrix."""
    matrix = decoded.colorspace
    if matrix not in _SUPPORTED_MATRICES:
        decoded.colorspace = _BT2020 if matrix in _WIDE_GAMUT_MATRICES else _BT709
    if matrix == _YCGCO and not decoded.format.is_rgb:
        planar = decoded.reformat(format="yuv444p", dst_color_range=ColorRange.JPEG, threads=1)
        samples = cast(Image, planar.to_ndarray(channel_last=True))
        return cast(Image, cv2.transform(samples, _YCGCO_TO_BGR))
    return cast(Image, decoded.to_ndarray(format="bgr24", threads=1))


def get_orientation(decoded: av.VideoFrame) -> Orientation:
    """Return the orientation that the frame's display matrix specifies, if it has one."""
    matrix = decoded.side_data.get("DISPLAYMATRIX")
    return Orientation() if matrix is None else Orientation.from_display_matrix(bytes(matrix))
