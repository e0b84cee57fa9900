"""Decodes a video's audio, with timestamps on the timeline of its frames."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
from av.format import Flags

from facecone.media.container import open_container
from facecone.media.frame import Media
from facecone.media.timestamps import TimestampNormalizer
from facecone.media.video import Video

SAMPLE_RATE = 48_000
_MAX_DRIFT_SAMPLES = SAMPLE_RATE // 20
"""The drift from the source's timestamps above which the audio is resynchronized."""

type _TimedFrame = tuple[float, av.AudioFrame]
type AudioFrames = Iterable[_TimedFrame]
"""(seconds, frame) of one stream: stereo `fltp` at `SAMPLE_RATE`, with `pts` in samples."""


def read_media_audio(media: Media, source: Path) -> list[AudioFrames]:
    """Return `read_audio_streams(source)`, or none if its `media` is an image file."""
    return read_audio_streams(source) if isinstance(media, Video) else []


def read_audio_streams(source: Path) -> list[AudioFrames]:
    """Return a lazy decoder for each audio stream of the video file `source`."""
    return [read_audio_frames(source, index) for index in list_audio_streams(source)]


def list_audio_streams(source: Path) -> list[int]:
    """Return the indices of the audio streams in `source` that have a decoder."""
    with source.open("rb") as file, open_container(file, source.name) as container:
        streams = container.streams.audio
        return [stream.index for stream in streams if stream.codec_context is not None]


def read_audio_frames(source: Path, stream_index: int) -> Iterator[_TimedFrame]:
    """Yield (seconds, frame) for one stream, as stereo at `SAMPLE_RATE`. Frames never overlap."""
    pts = 0
    for _, timed_frames in groupby(_decode_stream(source, stream_index), _get_audio_format):
        resampler = av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
        for time, decoded_frame in timed_frames:
            drift = round(time * SAMPLE_RATE) - pts
            if drift < -_MAX_DRIFT_SAMPLES:
                continue
            pts += drift if drift > _MAX_DRIFT_SAMPLES else 0
            decoded_frame.pts = None
            for frame in resampler.resample(decoded_frame):
                frame.pts, frame.time_base = pts, Fraction(1, SAMPLE_RATE)
                yield pts / SAMPLE_RATE, frame
                pts += frame.samples


def _decode_stream(source: Path, stream_index: int) -> Iterator[_TimedFrame]:
    """Yield every decodable frame. Corrupt packets are skipped, as in the video stream."""
    with source.open("rb") as file, open_container(file, source.name) as container:
        stream = next(audio for audio in container.streams.audio if audio.index == stream_index)
        allows_discontinuities = bool(container.format.flags & Flags.ts_discont.value)
        start_time = (container.start_time or 0) / av.time_base
        normalizer = TimestampNormalizer(start_time, 0.0, allows_discontinuities)
        with suppress(av.FFmpegError, IndexError):
            for packet in container.demux(stream):
                with suppress(av.FFmpegError):
                    for frame in stream.decode(packet):
                        yield normalizer.normalize(frame.time), frame
                        normalizer.step = frame.samples / frame.sample_rate


def _get_audio_format(timed_frame: _TimedFrame) -> tuple[str, str, int]:
    """Return the sample format, layout and rate, which a broadcast may change mid-stream."""
    _, frame = timed_frame
    return frame.format.name, frame.layout.name, frame.sample_rate
