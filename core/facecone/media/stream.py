"""Reads network streams in real time, and drops frames rather than accumulate latency."""

import os
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, Full, Queue
from typing import Literal

lazy import av

from facecone.errors import FaceconeError, InvalidInputError, UnavailableError
from facecone.media.frame import Frame
from facecone.media.orientation import Orientation
from facecone.media.stream_errors import NO_RESPONSE_MESSAGE, describe_open_error
from facecone.media.tls import DEFAULT_TLS_CONFIG, TlsConfig
lazy from facecone.media.container import select_video_stream
lazy from facecone.media.decoded_frame import DecodedFrame

Rotation = Literal[0, 90, 180, 270]
"""The clockwise rotation in degrees that makes a frame upright."""

OPEN_TIMEOUT_SECONDS = 10.0
READ_TIMEOUT_SECONDS = 5.0
_KEYFRAME_TIMEOUT_SECONDS = 30.0
_MAX_YIELD_AGE_SECONDS = 0.4
"""An older packet is decoded as a reference, but not yielded while newer ones are queued."""
_MAX_DECODE_AGE_SECONDS = 2.0
"""An older packet is dropped, and so is every packet up to the next keyframe."""
_MAX_QUEUED_PACKETS = 128
_SCHEMES = "rtsp://", "rtsps://", "http://", "https://"
_EXIF_TAGS = {0: 1, 90: 6, 180: 3, 270: 8}
_OPTIONS = {
    # Playlists are excluded: they make FFmpeg read any file or address that they name.
    "format_whitelist": "rtsp,mpjpeg,mjpeg,jpeg_pipe,mpegts,flv,live_flv,mov,matroska,h264,hevc",
    "protocol_whitelist": "http,https,tcp,tls",
    "probesize": "500000",
    "analyzeduration": "200000",
    "fpsprobesize": "0",
}
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "allowed_media_types": "video"}


class StreamStalledError(UnavailableError):
    """The connection is open, but no frame arrived within the timeout."""

    def __init__(self, was_opened: bool = True) -> None:
        detail = "The camera sends no frames" if was_opened else NO_RESPONSE_MESSAGE
        super().__init__("stream_stalled", detail)


type _Packet = av.Packet[av.stream.Stream]
"""`dataclass` evaluates a field's annotation, but not an alias, so PyAV stays a lazy import."""


@dataclass(frozen=True)
class _ReceivedPacket:
    packet: _Packet
    sequence_number: int
    time: float
    """The Unix time of reception. Cameras' own timestamps drift, jump or are synthetic."""


class CameraStream:
    """One connection to a camera. Its errors never contain the URL, which may have a password."""

    def __init__(
        self, url: str, rotation: Rotation = 0, tls: TlsConfig = DEFAULT_TLS_CONFIG
    ) -> None:
        check_url_scheme(url)
        # FFmpeg reads this proxy variable, and no other, for http, https and rtsps, and rtsps has
        # no option to override it. `os.environ` keeps it, so Python's HTTP clients still use it.
        os.unsetenv("http_proxy")
        # The TLS options are always passed, because a plain URL may redirect to a TLS one.
        warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=__name__)
        self._url, self._tls = url, tls
        self._options = _OPTIONS | (_RTSP_OPTIONS if url.startswith("rtsp") else {})
        self._orientation = Orientation.from_exif(_EXIF_TAGS[rotation])
        self._queue: Queue[_ReceivedPacket | FaceconeError | None] = Queue(_MAX_QUEUED_PACKETS)
        self._was_opened = self._is_closed = False

    def read_frames(self) -> Iterator[Frame]:
        """Yield frames with Unix times until `close` is called. Call this method only once.

        Raises:
            FaceconeError: If the stream fails, stalls or ends for any other reason.
        """
        threading.Thread(target=self._receive_packets, name="stream", daemon=True).start()
        last_decode_time = time.monotonic()
        try:
            for received in self._read_decodable_packets():
                if decoded := self._decode_packet(received):
                    last_decode_time = time.monotonic()
                    if time.time() - received.time < _MAX_YIELD_AGE_SECONDS or self._queue.empty():
                        yield self._build_frame(decoded[-1], received)
                elif time.monotonic() - last_decode_time > _KEYFRAME_TIMEOUT_SECONDS:
                    raise StreamStalledError
        finally:
            self.close()

    def close(self) -> None:
        """End `read_frames` immediately. Any thread may call this."""
        self._is_closed = True
        self._enqueue(None)

    def _read_decodable_packets(self) -> Iterator[_ReceivedPacket]:
        """Skip from a dropped packet to the next keyframe: the packets between decode corruptly."""
        next_number = 0
        for received in self._read_packets():
            has_references = received.sequence_number == next_number or received.packet.is_keyframe
            if has_references and time.time() - received.time < _MAX_DECODE_AGE_SECONDS:
                next_number = received.sequence_number + 1
                yield received

    def _read_packets(self) -> Iterator[_ReceivedPacket]:
        timeout = OPEN_TIMEOUT_SECONDS
        while not self._is_closed:
            try:
                received = self._queue.get(timeout=timeout)
            except Empty:
                raise StreamStalledError(self._was_opened) from None
            if isinstance(received, FaceconeError):
                raise received
            if received:
                yield received
            timeout = READ_TIMEOUT_SECONDS

    def _decode_packet(self, received: _ReceivedPacket) -> list[av.VideoFrame]:
        try:
            return self._decoder.decode(received.packet)
        except av.FFmpegError:
            return []

    def _build_frame(self, decoded: av.VideoFrame, received: _ReceivedPacket) -> DecodedFrame:
        frame = DecodedFrame(decoded, received.time, self._orientation, self._pixel_aspect)
        frame.is_recorded = False
        return frame

    def _receive_packets(self) -> None:
        """Drain the socket continuously, so that latency cannot accumulate in its buffer."""
        try:
            self._demux_stream()
            self._enqueue(UnavailableError("stream_lost", "The camera closed the connection"))
        except av.ExitError:
            self._enqueue(StreamStalledError(self._was_opened))
        except (av.FFmpegError, OSError) as error:
            if self._was_opened:  # `strerror`, because the full text contains the URL
                detail = f"The connection to the camera was lost: {error.strerror}"
            else:
                detail = describe_open_error(error, self._url)
            self._enqueue(UnavailableError("stream_failed", detail))
        except FaceconeError as error:
            self._enqueue(error)

    def _demux_stream(self) -> None:
        timeouts = OPEN_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS
        with self._tls.open_ffmpeg_options() as tls_options:
            options = self._options | tls_options
            container = av.open(self._url, container_options=options, timeout=timeouts)
        self._was_opened = True
        with container:
            video = select_video_stream(container, "The stream")
            self._decoder = video.cctx
            self._pixel_aspect = float(video.sample_aspect_ratio or 1)
            sequence_number = 0
            for packet in container.demux():
                if self._is_closed:
                    return
                if packet.size and packet.stream_index == video.index:
                    self._enqueue(_ReceivedPacket(packet, sequence_number, time.time()))
                    sequence_number += 1

    def _enqueue(self, item: _ReceivedPacket | FaceconeError | None) -> None:
        """Append `item`, and drop the oldest one if the queue is full."""
        with suppress(Empty, Full):
            if self._queue.full():
                self._queue.get_nowait()
            self._queue.put_nowait(item)


def check_url_scheme(url: str) -> None:
    """Raise `bad_url` unless `url` is RTSP or HTTP. The message omits `url`: it may be secret."""
    if not url.startswith(_SCHEMES):
        detail = f"A camera's URL must begin with one of {', '.join(_SCHEMES)}"
        raise InvalidInputError("bad_url", detail)
