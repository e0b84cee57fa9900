"""Determines a video stream's nominal frame rate, as an exact fraction."""

import statistics
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from itertools import islice, pairwise

import av

_WHOLE_RATES = 8, 10, 12, 15, 16, 18, 20, 24, 25, 30, 48, 50, 60, 90, 96, 100, 120, 240
_STANDARD_RATES = (
    *map(Fraction, _WHOLE_RATES),
    *(Fraction(1000 * rate, 1001) for rate in (15, 24, 30, 48, 60, 120, 240)),
)
_ROUNDING_TOLERANCE = 2e-4
"""The relative error of a rate that a container has rounded, such as 19001/317 or 2997/100."""
_VARIABLE_RATE_TOLERANCE = 0.03
_MAX_PACKET_COUNT = 300
_MAX_PACKET_BYTES = 32_000_000


def measure_frame_rate(
    stream: av.VideoStream,
    declared_rate: Fraction | None,
    packets: Iterable[av.Packet[av.VideoStream]],
    is_interlaced: bool,
) -> Fraction | None:
    """Return `declared_rate` if the first `packets` confirm it, or else their typical rate."""
    declared_rates = [
        Fraction(r.numerator, r.denominator) for r in (declared_rate, stream.average_rate) if r
    ]
    intervals = _read_typical_intervals(packets)
    if intervals and (time_base := stream.time_base):
        tick_count = sum(intervals)
        measured_rate = Fraction(
            len(intervals) * time_base.denominator, tick_count * time_base.numerator
        )
        # Timestamps are rounded to a tick, which is 1 ms in Matroska and FLV.
        tolerance = min(1 / tick_count + _ROUNDING_TOLERANCE, _VARIABLE_RATE_TOLERANCE)
        declared_rates = [r for r in declared_rates if abs(r / measured_rate - 1) <= tolerance]
        rate = _round_rate(measured_rate, _VARIABLE_RATE_TOLERANCE)
    elif not declared_rates:
        return None
    if declared_rates:
        rate = _round_rate(declared_rates[0], _ROUNDING_TOLERANCE)
    # Each field of an interlaced frame can have its own packet.
    is_field_rate = is_interlaced and round(rate / (stream.cctx.framerate or rate)) == 2
    return rate / 2 if is_field_rate else rate


def _read_typical_intervals(packets: Iterable[av.Packet[av.VideoStream]]) -> list[int]:
    """Return the ticks between packets, without pauses and dropped frames, but with pulldown."""
    timestamps, byte_count = set[int](), 0
    with suppress(av.FFmpegError, OSError, IndexError):
        for packet in islice(packets, _MAX_PACKET_COUNT):
            if packet.size and packet.dts is not None:
                timestamps.add(packet.dts)
            if (byte_count := byte_count + packet.size) > _MAX_PACKET_BYTES:
                break
    intervals = [end - start for start, end in pairwise(sorted(timestamps))]
    median = statistics.median_low(intervals or [0])
    return [interval for interval in intervals if 0.6 * median < interval < 1.6 * median]


def _round_rate(rate: Fraction, tolerance: float) -> Fraction:
    """Return the nearest standard rate if its relative difference is within `tolerance`."""
    nearest_rate = min(_STANDARD_RATES, key=lambda standard_rate: abs(standard_rate / rate - 1))
    if abs(nearest_rate / rate - 1) <= tolerance:
        return nearest_rate
    return rate.limit_denominator(1001) or rate
