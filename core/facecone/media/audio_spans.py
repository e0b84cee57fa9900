"""Decodes spans of a video's audio, each to an exact number of samples."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import chain, groupby
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.format import Flags
from numpy.typing import NDArray

from facecone.errors import InvalidInputError
from facecone.media.audio import SAMPLE_RATE
from facecone.media.container import open_container
from facecone.media.timestamps import TimestampNormalizer

type Samples = NDArray[np.float32]
"""Stereo at `SAMPLE_RATE`, of shape (2, n_samples)."""
type _TimedFrame = tuple[float, av.AudioFrame]

_MARGIN_SECONDS = 0.25
"""Decoded around each span, for the state of the decoder and the delay of the resampler."""
_MAX_DRIFT_SECONDS = 0.02
"""The drift from the timestamps above which the resampler inserts or drops samples."""
_MAX_DOWNMIX_CHANNELS = 8
"""More channels may have no layout to downmix from, so the first two are used."""
_SILENCE_CHUNK_SAMPLES = SAMPLE_RATE // 10


def read_audio_spans(source: Path, spans: Iterable[tuple[float, int]]) -> Iterator[Samples]:
    """Yield exactly `sample_count` samples for each (start seconds, sample_count), in time order.

    The samples come from the main audio stream. Where it has none, they are silence.
    """
    with source.open("rb") as file, ExitStack() as resources:
        decoder = None
        with suppress(InvalidInputError):  # FFmpeg does not open every image sequence
            container = resources.enter_context(open_container(file, source.name))
            stream = container.streams.best("audio")
            if isinstance(stream, av.AudioStream) and stream.codec_context is not None:
                decoder = _SpanDecoder(container, stream)
        for start, sample_count in spans:
            frames = decoder.decode_span(start, sample_count / SAMPLE_RATE) if decoder else ()
            yield from _fit_length(_resample_frames(frames), sample_count)


class _SpanDecoder:
    """Seeks to each span or, if the format has no index, skips packets without decoding them."""

    def __init__(self, container: InputContainer, stream: av.AudioStream) -> None:
        self._container, self._stream = container, stream
        self._start_time = (container.start_time or 0) / av.time_base
        self._allows_discontinuities = bool(container.format.flags & Flags.ts_discont.value)
        self._normalizer = TimestampNormalizer(self._start_time, 0.0, self._allows_discontinuities)
        self._packets = container.demux(stream)

    def decode_span(self, start: float, duration: float) -> Iterator[_TimedFrame]:
        """Yield (seconds from `start`, frame), from just before the span. Skip corrupt packets."""
        decode_start = start - _MARGIN_SECONDS
        self._skip_to(decode_start)
        with suppress(av.FFmpegError, IndexError):
            for packet in self._packets:
                tick = float(packet.time_base or 0)
                time = self._normalizer.normalize(None if packet.pts is None else packet.pts * tick)
                self._normalizer.step = (packet.duration or 0) * tick or self._normalizer.step
                if time + self._normalizer.step < decode_start:
                    continue
                with suppress(av.FFmpegError):
                    for frame in self._stream.decode(packet):
                        if frame.time is not None:
                            time = frame.time - self._normalizer.origin
                        yield time - start, frame
                        time += frame.samples / frame.sample_rate
                if time > start + duration + _MARGIN_SECONDS:
                    return

    def _skip_to(self, time: float) -> None:
        self._stream.cctx.flush_buffers()
        if time > 0 and not self._allows_discontinuities:
            with suppress(av.FFmpegError):  # without a seek, the packets before `time` are skipped
                self._container.seek(int((self._start_time + time) * av.time_base))
                self._normalizer = TimestampNormalizer(self._start_time, 0.0, False)
                self._packets = self._container.demux(self._stream)


def _resample_frames(timed_frames: Iterable[_TimedFrame]) -> Iterator[Samples]:
    """Yield contiguous samples from time 0: FFmpeg trims what precedes it, and fills gaps."""
    position = 0
    for _, group in groupby(timed_frames, _get_audio_format):
        first_time, first_frame = next(group)
        sample_rate, offset = first_frame.sample_rate, position / SAMPLE_RATE
        graph = _build_resampler(first_frame)
        for time, frame in chain([(first_time, first_frame)], group):
            frame.time_base = Fraction(1, sample_rate)
            frame.pts = round((time - offset) * sample_rate)
            graph.push(frame)
            with suppress(av.BlockingIOError):
                while True:
                    samples = np.asarray(graph.pull().to_ndarray(), np.float32)
                    position += samples.shape[1]
                    yield samples


def _build_resampler(frame: av.AudioFrame) -> Graph:
    graph = Graph()
    time_base = Fraction(1, frame.sample_rate)
    is_multitrack = frame.layout.nb_channels > _MAX_DOWNMIX_CHANNELS
    graph.link_nodes(
        graph.add_abuffer(
            None, frame.sample_rate, frame.format, frame.layout.name, time_base=time_base
        ),
        graph.add("pan", "stereo|c0=c0|c1=c1") if is_multitrack else graph.add("anull"),
        graph.add("aresample", f"async=1:first_pts=0:min_hard_comp={_MAX_DRIFT_SECONDS}"),
        graph.add("aformat", f"fltp:{SAMPLE_RATE}:stereo"),
        graph.add("abuffersink"),
    ).configure()
    return graph


def _get_audio_format(timed_frame: _TimedFrame) -> tuple[str, str, int]:
    _, frame = timed_frame
    return frame.format.name, frame.layout.name, frame.sample_rate


def _fit_length(chunks: Iterable[Samples], sample_count: int) -> Iterator[Samples]:
    """Truncate `chunks` to `sample_count`, or append silence."""
    for chunk in chunks:
        yield chunk[:, :sample_count]
        if (sample_count := sample_count - chunk.shape[1]) <= 0:
            return
    for remaining_count in range(sample_count, 0, -_SILENCE_CHUNK_SAMPLES):
        yield np.zeros((2, min(remaining_count, _SILENCE_CHUNK_SAMPLES)), np.float32)
