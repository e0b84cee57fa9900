"""Converts decoded samples to 8-bit BGR in strips, so that no full-size intermediate is made."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from facecone.arrays import Image

type Samples = NDArray[Any]
"""Of shape (height, width, channel_count), in any numeric type."""
type StripReader = Callable[[int, int], Samples]
"""Returns the rows from `top` up to, but excluding, `bottom`."""

_STRIP_PIXELS = 500_000


def assemble_image(read_strip: StripReader, size: tuple[int, int], reduction: int) -> Image:
    """Return BGR at `size` / `reduction`, rounded up, from strips of 8-bit gray or RGB."""
    width, height = (-(-side // reduction) for side in size)
    image = np.empty((height, width, 3), np.uint8)
    for top, bottom in _split_rows(size, reduction):
        strip, target = read_strip(top, bottom), image[top // reduction : -(-bottom // reduction)]
        if reduction > 1:
            strip = cv2.resize(strip, (width, len(target)), interpolation=cv2.INTER_AREA)
        is_color = strip.shape[2:] == (3,)
        cv2.cvtColor(strip, cv2.COLOR_RGB2BGR if is_color else cv2.COLOR_GRAY2BGR, target)
    return cast(Image, image)


def find_level_range(read_strip: StripReader, size: tuple[int, int]) -> tuple[float, float]:
    """Return the levels to show as black and white. Few deep images use their type's range."""
    black = white = 0.0
    for top, bottom in _split_rows(size):
        levels = _replace_non_finite(read_strip(top, bottom))
        black, white = min(black, float(levels.min())), max(white, float(levels.max()))
    return black, white


def scale_levels(samples: Samples, black: float, white: float) -> Samples:
    """Map the levels from `black` to `white` linearly to 8 bits."""
    if samples.dtype == np.uint8 and (black, white) == (0, 255):
        return samples
    levels = (_replace_non_finite(samples) - black) * (255 / (white - black or 1))
    return levels.round().clip(0, 255).astype(np.uint8)


def composite_on_white(colors: Samples, alpha: Samples) -> Samples:
    """Both have 8 bits, and `alpha` has one channel."""
    return (255 - (255 - colors).astype(np.uint16) * alpha // 255).astype(np.uint8)


def convert_samples(
    samples: Samples,
    reduction: int,
    color_count: int,
    has_alpha: bool,
    bit_depth: int,
    to_rgb: Callable[[Samples], Samples] = lambda colors: colors,
) -> Image:
    """Convert `color_count` channels, which an alpha channel follows if `has_alpha`, to BGR.

    `to_rgb` converts those channels, scaled to 8 bits, to gray or RGB.
    """
    size, max_level = (samples.shape[1], samples.shape[0]), 2**bit_depth - 1
    colors, alpha = samples[..., :color_count], samples[..., color_count : color_count + 1]
    if bit_depth <= 8 and samples.dtype.kind in "bu":
        level_range = 0.0, float(max_level)
    else:
        level_range = find_level_range(lambda top, bottom: colors[top:bottom], size)
    opaque_level = 1 if samples.dtype.kind == "f" else max_level

    def read_strip(top: int, bottom: int) -> Samples:
        strip = to_rgb(scale_levels(colors[top:bottom], *level_range))
        if has_alpha:
            return composite_on_white(strip, scale_levels(alpha[top:bottom], 0, opaque_level))
        return strip

    return assemble_image(read_strip, size, reduction)


def _split_rows(size: tuple[int, int], multiple: int = 1) -> Iterator[tuple[int, int]]:
    width, height = size
    row_count = multiple * max(1, _STRIP_PIXELS // (width * multiple))
    return ((top, min(top + row_count, height)) for top in range(0, height, row_count))


def _replace_non_finite(samples: Samples) -> Samples:
    return np.nan_to_num(samples.astype(np.float32), copy=False, posinf=0, neginf=0)
