"""Decodes every readable frame of a video file, and reports damage as warnings."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import BinaryIO

import av
from av.container import InputContainer
from av.format import Flags

from facecone.errors import InvalidInputError
from facecone.media.container import (
    get_declared_rate,
    get_duration,
    list_tags,
    open_container,
    rank_video_streams,
    select_video_stream,
)
from facecone.media.decoded_frame import DecodedFrame, get_orientation
from facecone.media.frame import Frame, Media, StreamInfo
from facecone.media.keyframe_index import KeyframeIndex, build_keyframe_index
from facecone.media.timestamps import TimestampNormalizer
lazy from facecone.media.capture_time import find_container_time
lazy from facecone.media.frame_rate import measure_frame_rate
lazy from facecone.media.properties import MediaProperties, find_timecode

_DEFAULT_FRAME_RATE = 25
_DURATION_TOLERANCE = 0.5
_TS_PACKET_SIZES = 188, 192, 204
_MAX_LEADING_FRAMES = 16
_MAX_SPARSE_INTERVAL = 0.17
"""Seconds between frames from which sparse decoding stops skipping frames."""


class Video(Media):
    """A video file. Every read has a new decoder, so its frames do not depend on earlier reads."""

    is_photo = False

    def __init__(self, file: BinaryIO, name: str, resources: ExitStack) -> None:
        """Take ownership of `resources`, once the first frame has been decoded."""
        self.warnings = []
        self._file, self._name = file, name
        self._decoder_resources = resources.enter_context(ExitStack())
        self._unread_frames: Iterator[av.VideoFrame] | None = None
        self._keyframe_indices: dict[int, KeyframeIndex] = {}
        container = self._open_container()
        self._stream_indices = rank_video_streams(container, name)
        self._stream_index = self._stream_indices[0]
        if len(self._stream_indices) == 1:  # Ranking has consumed no packet.
            self._unread_frames = self._start_decoder(container)
        self._read_stream_properties()
        self._resources = resources.pop_all()

    def list_streams(self) -> list[StreamInfo]:
        """Return the first-ranked stream, and every other one that has several frames."""
        selected_index, sizes = self._stream_index, dict[int, tuple[int, int]]()
        for index in self._stream_indices:
            try:
                self.select_stream(index)
            except InvalidInputError:
                self._add_warning(f"has a video stream ({index}) that cannot be decoded")
                continue
            if not sizes or len(list(islice(self._restart_decoder(), 2))) > 1:
                sizes[index] = self.size
        self.select_stream(selected_index)
        streams, x_offset = [], 0
        for index, (width, height) in sizes.items():
            warning = (
                f"{self._name} has {len(sizes)} video streams: boxes with x from {x_offset} to "
                f"{x_offset + width} refer to stream {index} ({width}x{height})"
            ) + (f", after subtracting {x_offset} from x" if x_offset else "")
            is_first = x_offset == 0 and index == min(sizes)
            streams.append(StreamInfo(index, x_offset, None if is_first else warning))
            x_offset += width
        return streams

    def select_stream(self, index: int) -> None:
        if index != self._stream_index:
            self._stream_index, self._unread_frames = index, None
            self._read_stream_properties()

    def read_frames(self, start: float = 0.0, sparse: bool = False) -> Iterator[Frame]:
        warning_count = len(self.warnings)
        normalizer, interval = self._create_normalizer(), self._frame_interval
        frames = (start > 0 and self._seek_frames(start, normalizer)) or self._restart_decoder()
        # Frames without timestamps are timed by counting them, so none may be skipped.
        sparse &= self._first_timestamp is not None and 3 * interval < _MAX_SPARSE_INTERVAL
        pixel_aspect = self._get_pixel_aspect(self._get_codec_aspect())
        for frame in frames:
            previous_time, time = normalizer.last, normalizer.normalize(self._get_timestamp(frame))
            sparse &= previous_time is None or time - previous_time < _MAX_SPARSE_INTERVAL
            self._stream.cctx.skip_frame = "NONREF" if sparse else "DEFAULT"
            if frame.key_frame and frame.pts in self._codec_aspects:
                pixel_aspect = self._get_pixel_aspect(self._codec_aspects.pop(frame.pts))
            if time >= start:
                decoded_frame = DecodedFrame(frame, time, self._orientation, pixel_aspect)
                decoded_frame.duration = max(frame.duration or 0, 0) * self._time_base or interval
                yield decoded_frame
            else:  # after a seek, intact frames fail to decode if their references were skipped
                del self.warnings[warning_count:]

    def read_properties(self) -> MediaProperties:
        self._unread_frames = None
        self._restart_decoder()
        packets = self._container.demux(self._stream)
        frame_rate = measure_frame_rate(
            self._stream, self._declared_rate, packets, self._is_interlaced
        )
        tag_sets = list_tags(self._container, self._stream)
        return MediaProperties(
            frame_rate,
            find_timecode(tag_sets, frame_rate),
            find_container_time(ChainMap(*tag_sets)),
            timestamp_origin=round(self._origin, 6),
            first_frame_time=self._create_normalizer().normalize(self._first_timestamp),
        )

    def can_seek(self, time: float) -> bool:
        """Without a container index, this reads the whole file once, and corrects `duration`."""
        if self._requires_index:
            self.duration = self._load_keyframe_index().duration
        if time >= (self.duration or 0):
            return False
        warning_count = len(self.warnings)
        frames = self._seek_frames(time, self._create_normalizer())
        del self.warnings[warning_count:]
        return frames is not None

    def share_keyframe_indices(self, other: Video) -> None:
        """Use the indices that `other`, which has the same content, has built or will build."""
        self._keyframe_indices = other._keyframe_indices

    def close(self) -> None:
        self._resources.close()

    def _read_stream_properties(self) -> None:
        """Decode the selected stream's first frame, which the next read then reuses."""
        first_frame = next(frames := self._restart_decoder(), None)
        if first_frame is None:
            detail = f"{self._name} is damaged: none of its frames can be read"
            raise InvalidInputError("damaged_media", detail)
        self._unread_frames = chain([first_frame], frames)
        self._first_frame_packet_count = self._packet_count
        self._orientation = get_orientation(first_frame)
        self._first_timestamp = self._get_timestamp(first_frame)
        self._declared_rate = get_declared_rate(self._stream, self._first_timestamp is not None)
        self._frame_interval = 1 / float(self._declared_rate or _DEFAULT_FRAME_RATE)
        self._is_interlaced = first_frame.interlaced_frame
        self._first_codec_aspect = self._get_codec_aspect()
        self._origin = (self._first_timestamp or 0.0) - self._get_video_delay()
        flags = self._container.format.flags
        self._allows_discontinuities = bool(flags & Flags.ts_discont.value)
        self._requires_index = self._allows_discontinuities or bool(
            flags & Flags.no_timestamps.value
        )
        self.duration = get_duration(self._container)
        self.size = DecodedFrame(first_frame, 0.0, self._orientation, self._container_aspect).size

    def _create_normalizer(self) -> TimestampNormalizer:
        return TimestampNormalizer(self._origin, self._frame_interval, self._allows_discontinuities)

    def _load_keyframe_index(self) -> KeyframeIndex:
        if self._stream_index not in self._keyframe_indices:
            self._unread_frames = None
            self._restart_decoder()
            packets, normalizer = self._container.demux(self._stream), self._create_normalizer()
            is_timed = self._first_timestamp is not None
            index = build_keyframe_index(packets, normalizer, is_timed, self._is_interlaced)
            self._keyframe_indices[self._stream_index] = index
        return self._keyframe_indices[self._stream_index]

    def _get_codec_aspect(self) -> float:
        return float(self._stream.cctx.sample_aspect_ratio or 0)

    def _get_pixel_aspect(self, codec_aspect: float) -> float:
        """Return the container's ratio, which overrides the codec's until the codec's changes."""
        is_unchanged = codec_aspect == self._first_codec_aspect
        return self._container_aspect if is_unchanged else codec_aspect or 1.0

    def _restart_decoder(self) -> Iterator[av.VideoFrame]:
        """Decode from the first frame. A used container is reopened, as not all can seek."""
        if frames := self._unread_frames:
            self._unread_frames = None
            return frames
        return self._start_decoder(self._open_container())

    def _open_container(self) -> InputContainer:
        self._decoder_resources.close()
        return self._decoder_resources.enter_context(open_container(self._file, self._name))

    def _start_decoder(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        self._container = container
        self._stream = select_video_stream(container, self._name, self._stream_index)
        self._format = container.format.name.partition(",")[0]
        self._time_base = float(self._stream.time_base or 0)
        self._container_aspect = float(self._stream.sample_aspect_ratio or 1)
        self._codec_aspects: dict[int | None, float] = {}
        """By keyframe pts, as the decoder's ratio changes before it has output older frames."""
        return self._decode_frames()

    def _seek_frames(
        self, time: float, normalizer: TimestampNormalizer
    ) -> Iterator[av.VideoFrame] | None:
        """Decode from the codec keyframe before `time`, if the index has one after the first."""
        if self._requires_index:
            return self._seek_by_offset(time, normalizer)
        if self._first_timestamp is None:
            return None
        # The first frame may carry parameters that the decoder needs for all the others.
        next(self._restart_decoder(), None)
        target = self._origin + time
        try:
            self._container.seek(int(target / self._time_base), stream=self._stream)
        except av.FFmpegError:
            return None
        frame = next(frames := self._decode_frames(), None)
        if frame is None or (timestamp := self._get_timestamp(frame)) is None:
            return None
        return chain([frame], frames) if self._first_timestamp < timestamp <= target else None

    def _seek_by_offset(
        self, time: float, normalizer: TimestampNormalizer
    ) -> Iterator[av.VideoFrame] | None:
        """Seek with a `KeyframeIndex`, and anchor `normalizer` at the keyframe's time."""
        if (keyframe := self._load_keyframe_index().find_keyframe(time)) is None:
            return None
        next(self._restart_decoder(), None)
        try:
            self._container.seek(keyframe.position, unsupported_byte_offset=True)
        except av.FFmpegError:
            return None
        frames = self._decode_frames()
        frame = next((f for f in islice(frames, _MAX_LEADING_FRAMES) if f.key_frame), None)
        if frame is None or self._keyframe_position != keyframe.position:
            return None
        timestamp, keyframe_time = self._get_timestamp(frame), keyframe.time
        if self._first_timestamp is None:
            # Each leading frame of an open GOP delays the keyframe's output by one packet.
            # Undecodable packets at the start of the file are subtracted in the same way.
            leading_count = self._packet_count - self._first_frame_packet_count
            keyframe_time += leading_count * self._frame_interval
        normalizer.anchor(timestamp, keyframe_time)
        return chain([frame], frames)

    def _decode_frames(self) -> Iterator[av.VideoFrame]:
        """Decode packet by packet, because PyAV's own loop stops at the first damaged packet."""
        last_packets, self._packet_count = {}, 0
        self._keyframe_position: int | None = None
        """The byte offset of the first keyframe since the last seek."""
        try:
            for packet in self._container.demux():
                if packet.size:
                    last_packets[packet.stream_index] = packet
                    if packet.stream_index == self._stream.index:
                        self._packet_count += 1
                        if packet.is_keyframe and self._keyframe_position is None:
                            self._keyframe_position = packet.pos
                        yield from self._decode_packet(packet)
        except av.FFmpegError, OSError, IndexError:
            self._add_warning("is damaged: it cannot be read to its end")
        yield from self._decode_packet(None)
        if self._is_truncated(max(map(_get_end_time, last_packets.values()), default=0.0)):
            self._add_warning("is damaged or truncated: it ends early")

    def _decode_packet(self, packet: av.Packet[av.stream.Stream] | None) -> list[av.VideoFrame]:
        try:
            frames = self._stream.cctx.decode(packet)
            is_damaged = any(frame.is_corrupt or frame.decode_error_flags for frame in frames)
        except av.FFmpegError:
            frames, is_damaged = [], True
        if packet is not None and packet.is_keyframe:
            self._codec_aspects[packet.pts] = self._get_codec_aspect()
        if is_damaged or (packet is not None and packet.is_corrupt):
            self._add_warning("is damaged: some frames could not be read")
        return frames

    def _is_truncated(self, end_time: float) -> bool:
        """Detect truncation, which raises no error, from the file's size or its last packet."""
        size = self._container.size or 0
        if self._format == "mov":
            # An edit list makes packet times unreliable, so the index is checked instead.
            return any(entry.pos >= size > 0 for entry in self._stream.index_entries[-1:])
        if self._format == "mpegts":
            return all(size % packet_size for packet_size in _TS_PACKET_SIZES)
        if self._format == "avi":
            # FFmpeg scales an AVI's duration down to the bytes that remain.
            return end_time < self._stream.frames * self._time_base - _DURATION_TOLERANCE
        return 0 < end_time < (self._container.duration or 0) / av.time_base - _DURATION_TOLERANCE

    def _get_video_delay(self) -> float:
        """Return the seconds of other streams before the first frame."""
        if self._stream.start_time is None or self._container.start_time is None:
            return 0.0
        return self._stream.start_time * self._time_base - self._container.start_time / av.time_base

    def _get_timestamp(self, frame: av.VideoFrame) -> float | None:
        # AVI stores only the decoding order, and FFmpeg's estimates of the rest are not monotonic.
        ticks = frame.dts if self._format == "avi" else frame.best_effort_timestamp
        return None if ticks is None else ticks * self._time_base

    def _add_warning(self, message: str) -> None:
        if (warning := f"{self._name} {message}") not in self.warnings:
            self.warnings.append(warning)


def _get_end_time(packet: av.Packet[av.stream.Stream]) -> float:
    ticks = max(packet.pts or 0, packet.dts or 0) + (packet.duration or 0)
    return float(ticks * (packet.time_base or 0))
