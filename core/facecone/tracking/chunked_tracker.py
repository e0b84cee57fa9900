"""Tracks a file in chunks, so that every way of scanning it gives the same tracks.

Chunk boundaries are the multiples of `chunk_duration`. Each chunk has a new `Tracker`, and the
first frame at or after a boundary belongs to the chunks on both sides.

Decoding has state: the reference frames, frame skipping and timestamp correction. So a file is
always read in the same way, by any thread and from any checkpoint: a seekable one with a seek to
each chunk, and any other in a single pass from its first frame.

The video streams of a file are tracked one after another.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from facecone.faces import Model
from facecone.media import Frame, Media
from facecone.media.frame import StreamInfo
from facecone.tracking.config import DEFAULT_CONFIG, TrackerConfig
from facecone.tracking.photo_tracks import track_photo
from facecone.tracking.track_embedder import TrackEmbedder
from facecone.tracking.track_stitcher import TrackStitcher
from facecone.tracking.tracker import Tracker
from facecone.tracking.tracks import Track

STREAM_TIME_OFFSET = 1e9
"""Seconds that a checkpoint adds to its time for each video stream that is complete."""


@dataclass(frozen=True)
class Checkpoint:
    """The state from which tracking resumes: a time in seconds, and the tracks open at it.

    A time that is not a chunk boundary starts a shorter chunk. In any but a file's first stream,
    the time includes `STREAM_TIME_OFFSET`, so that one number locates the checkpoint.
    """

    time: float = 0.0
    open_tracks: Sequence[Track] = ()


@dataclass(frozen=True)
class TrackingStep:
    """A progress report. The last one of each chunk has a checkpoint."""

    progress: float
    """0..1."""
    warnings: list[str]
    """The damage found so far in this pass."""
    ended_tracks: Sequence[Track] = ()
    checkpoint: Checkpoint | None = None
    is_last: bool = False


@dataclass(frozen=True)
class ChunkUpdate:
    """The output of one chunk's tracker, before stitching."""

    time: float
    """The time of the last frame read, in seconds; infinite at the end of the file."""
    shot_boundary_time: float
    warnings: list[str]
    updated_tracks: list[Track]
    """The tracks that have started or ended."""
    open_tracks: list[Track] | None
    """None except in the chunk's last update."""


class ChunkedTracker:
    """One pass over an open photo or video."""

    def __init__(self, model: Model, media: Media, config: TrackerConfig) -> None:
        self._model, self._media, self._config = model, media, config
        self._streams = media.list_streams()
        self.stream = self._streams[0]
        """The stream that is being tracked."""
        self.is_seekable = False

    def track_file(
        self, checkpoint: Checkpoint, track_chunk: Callable[[float], Iterator[ChunkUpdate]]
    ) -> Iterator[TrackingStep]:
        """Stitch the chunks from `checkpoint` on, and report each track as soon as it ends.

        `track_chunk` is the method of that name, or a function with the same results.
        """
        if self._media.is_photo:
            yield TrackingStep(1.0, [], track_photo(self._model, self._media), checkpoint, True)
            return
        stitcher = TrackStitcher(self._model, self._config, checkpoint.open_tracks)
        stream_count = len(self._streams)
        position = min(int(checkpoint.time // STREAM_TIME_OFFSET), stream_count - 1)
        start = checkpoint.time - position * STREAM_TIME_OFFSET
        self._select_stream(self._streams[position])
        warnings: list[str] = []
        while True:
            duration = self._media.duration or math.inf
            for update in track_chunk(start):
                ended_tracks = stitcher.update(update.updated_tracks, update.shot_boundary_time)
                if update.open_tracks is not None:
                    ended_tracks += stitcher.end_chunk(update.time, update.open_tracks)
                ended_tracks = list(map(self._assign_stream, ended_tracks))
                warnings = list(dict.fromkeys(warnings + update.warnings))
                if ended_tracks and self.stream.warning:
                    for messages in warnings, self._media.warnings:
                        if self.stream.warning not in messages:
                            messages.append(self.stream.warning)
                progress = (position + min(max(start, update.time) / duration, 0.99)) / stream_count
                if update.open_tracks is None:
                    yield TrackingStep(progress, warnings, ended_tracks)
            if update.time < math.inf:
                # This skips the chunks that lie within one long frame.
                start = get_chunk_index(self._config, update.time) * self._config.chunk_duration
            elif position + 1 < stream_count:
                position, start, progress = position + 1, 0.0, (position + 1) / stream_count
            else:
                checkpoint = Checkpoint(position * STREAM_TIME_OFFSET + start)
                yield TrackingStep(1.0, warnings, ended_tracks, checkpoint, is_last=True)
                self._media.select_stream(self._streams[0].index)
                return
            checkpoint = Checkpoint(position * STREAM_TIME_OFFSET + start, stitcher.open_tracks)
            yield TrackingStep(progress, warnings, ended_tracks, checkpoint)
            if self.stream is not self._streams[position]:
                self._select_stream(self._streams[position])

    def track_chunk(self, start: float) -> Iterator[ChunkUpdate]:
        """Track from `start` seconds to the next chunk boundary."""
        if self.is_seekable:
            return track_seekable_chunk(self._model, self._media, self._config, start)
        return _track_frames(self._model, self._media, self._config, start, self._resume_reading())

    def _select_stream(self, stream: StreamInfo) -> None:
        self.stream, media, chunk_duration = stream, self._media, self._config.chunk_duration
        media.select_stream(stream.index)
        self.is_seekable = media.can_seek(chunk_duration)
        self._sequential_frames = media.read_frames(sparse=True)
        self._boundary_frames: list[Frame] = []

    def _assign_stream(self, ended_track: Track) -> Track:
        """Shift the boxes, so that they identify the stream, and never match another stream's."""
        boxes = ended_track.boxes.copy()
        boxes[:, [1, 3]] += self.stream.x_offset
        return replace(ended_track, boxes=boxes, stream_index=self.stream.index)

    def _resume_reading(self) -> Iterator[Frame]:
        """Repeat the last frame that was read, and then yield the unread ones."""
        for frame in chain(self._boundary_frames, self._sequential_frames):
            self._boundary_frames = [frame]
            yield frame


def track(
    model: Model,
    media: Media,
    config: TrackerConfig = DEFAULT_CONFIG,
    on_progress: Callable[[float], object] | None = None,
) -> Iterator[Track]:
    """Yield every face track of an open photo or video, once it has ended.

    The tracks are identical to those of a scan through REST or the CLI. `on_progress` receives the
    completed fraction, which ends at 1.
    """
    tracker = ChunkedTracker(model, media, config)
    for step in tracker.track_file(Checkpoint(), tracker.track_chunk):
        if on_progress:
            on_progress(step.progress)
        yield from step.ended_tracks


def get_chunk_index(config: TrackerConfig, time: float) -> int:
    """Return the index of the chunk that contains `time`."""
    index = int(time // config.chunk_duration)
    # A boundary is a rounded product, which floor division may assign to the chunk before it.
    return index + ((index + 1) * config.chunk_duration <= time)


def track_seekable_chunk(
    model: Model, media: Media, config: TrackerConfig, start: float
) -> Iterator[ChunkUpdate]:
    """Seek to `start` seconds, and track to the next chunk boundary."""
    return _track_frames(model, media, config, start, media.read_frames(start, sparse=True))


def _track_frames(
    model: Model, media: Media, config: TrackerConfig, start: float, frames: Iterator[Frame]
) -> Iterator[ChunkUpdate]:
    tracker, report_time = Tracker(model.get_tracking_model(), config), -math.inf
    embed_tracks, reported_ids = TrackEmbedder(model, config).embed_tracks, set[int]()
    end = (get_chunk_index(config, start) + 1) * config.chunk_duration

    def make_update(time: float, updated_tracks: list[Track]) -> ChunkUpdate:
        # The stitcher ignores the updates in between, whose faces may yet be replaced.
        tracks = embed_tracks([t for t in updated_tracks if t.ended or t.id not in reported_ids])
        reported_ids.update(track.id for track in tracks)
        open_tracks = embed_tracks(tracker.open_tracks) if time >= end else None
        warnings = list(media.warnings)
        return ChunkUpdate(time, tracker.shot_boundary_time, warnings, tracks, open_tracks)

    for frame in frames:
        if frame.time >= end:
            yield make_update(frame.time, tracker.end_chunk(frame))
            return
        updated_tracks = tracker.update(frame) if frame.time >= start else []
        if updated_tracks or frame.time - report_time >= config.progress_interval:
            yield make_update(report_time := frame.time, updated_tracks)
    yield make_update(math.inf, tracker.finish())
