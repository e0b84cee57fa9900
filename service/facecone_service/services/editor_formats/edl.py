"""Writes a CMX 3600 edit decision list."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from facecone.errors import InvalidInputError
from facecone_service.services.editor_formats.clips import TIMELINE_NAME, TimecodeRate, TimelineClip

_MAX_EVENTS = 999
_MAX_FRAME_RATE = 100
"""A timecode has two digits for frames."""
_ALTERNATIVES = "or export fcpxml or otio"


def format_edl(clips: Sequence[TimelineClip]) -> str:
    """The record timecode starts at 0, in the first clip's drop-frame mode.

    Raises:
        InvalidInputError: `mixed_frame_rates`, `bad_frame_rate` or `edl_too_long`.
    """
    events = [event for clip in clips for event in _split_at_midnight(clip)]
    _check_limits(events)
    record_rate = source_rate = events[0].media.rate
    lines, record_in = [f"TITLE: {TIMELINE_NAME}", _format_mode(record_rate)], 0
    for number, event in enumerate(events, 1):
        lines.append("")
        if event.media.rate != source_rate:
            lines.append(_format_mode(source_rate := event.media.rate))
        record_frames = range(record_in, record_in := record_in + len(event.frames))
        lines += _format_event(number, event, record_rate, record_frames)
    return "".join(f"{line}\r\n" for line in lines)


def _format_event(
    number: int, event: TimelineClip, record_rate: TimecodeRate, record_frames: range
) -> Iterator[str]:
    """The reel AX is an auxiliary source, which editors identify by the comments."""
    rate = event.media.rate
    midnight = event.frames.start // rate.frames_per_day * rate.frames_per_day
    timecodes = (
        *(rate.format_timecode(n - midnight) for n in (event.frames.start, event.frames.stop)),
        *map(record_rate.format_timecode, (record_frames.start, record_frames.stop)),
    )
    yield f"{number:03}  AX       AA/V  C        {' '.join(timecodes)}"
    yield f"* FROM CLIP NAME: {event.media.name}"
    yield f"* FROM FILE: {event.media.url}"
    if not event.markers and event.name != event.media.name:
        yield f"* COMMENT: {event.name}"
    for marker in event.markers:
        yield f"* LOC: {rate.format_timecode(marker.frames.start - midnight)} GREEN   {marker.name}"


def _format_mode(rate: TimecodeRate) -> str:
    return f"FCM: {'DROP FRAME' if rate.is_drop_frame else 'NON-DROP FRAME'}"


def _split_at_midnight(clip: TimelineClip) -> Iterator[TimelineClip]:
    """Readers reject an out point before its in point, so no event may cross 24:00:00:00."""
    day_length = clip.media.rate.frames_per_day
    for midnight in range(
        clip.frames.start // day_length * day_length, clip.frames.stop, day_length
    ):
        frames = range(
            max(clip.frames.start, midnight), min(clip.frames.stop, midnight + day_length)
        )
        markers = tuple(marker for marker in clip.markers if marker.frames.start in frames)
        yield replace(clip, frames=frames, markers=markers)


def _check_limits(events: Sequence[TimelineClip]) -> None:
    frame_rates = sorted({event.media.rate.frame_rate for event in events})
    rate_list = ", ".join(f"{float(rate):.5g}" for rate in frame_rates)
    if len(frame_rates) > 1:
        detail = f"An EDL has one frame rate, but the files have {rate_list}: select one"
        raise InvalidInputError("mixed_frame_rates", f"{detail} frame rate, {_ALTERNATIVES}")
    if frame_rates[0] > _MAX_FRAME_RATE:
        detail = f"An EDL's frame rate is at most {_MAX_FRAME_RATE}, not {rate_list}"
        raise InvalidInputError("bad_frame_rate", f"{detail}: export fcpxml or otio")
    if len(events) > _MAX_EVENTS:
        detail = f"An EDL has at most {_MAX_EVENTS} events, but this one needs {len(events)}"
        raise InvalidInputError("edl_too_long", f"{detail}: add a filter, {_ALTERNATIVES}")
    if sum(len(event.frames) for event in events) >= events[0].media.rate.frames_per_day:
        detail = f"An EDL must be shorter than 24 hours: add a filter, {_ALTERNATIVES}"
        raise InvalidInputError("edl_too_long", detail)
