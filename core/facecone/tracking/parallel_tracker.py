"""Tracks the chunks of a file on several cores, with checkpoints.

Decoding is a fifth of the work, so a separate decoding thread would leave most of a core idle.
"""

import math
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from queue import SimpleQueue

from facecone.faces import Model
from facecone.media import Media
from facecone.tracking.chunked_tracker import (
    Checkpoint,
    ChunkedTracker,
    ChunkUpdate,
    TrackingStep,
    get_chunk_index,
    track_seekable_chunk,
)
from facecone.tracking.config import DEFAULT_CONFIG, TrackerConfig
from facecone.tracking.tracks import Track
lazy from facecone.media.video import Video


@dataclass(frozen=True)
class ParallelTracker:
    """Gives the tracks of `track`, for any `thread_count` and from any of its own checkpoints.

    Each thread calls `open_file` for its own decoder. A file that cannot seek uses one thread.
    """

    model: Model
    open_file: Callable[[], Media]
    thread_count: int
    config: TrackerConfig = DEFAULT_CONFIG

    def track_file(self, checkpoint: Checkpoint | None = None) -> Generator[TrackingStep]:
        """Track from `checkpoint` to the end of the file. Close the generator to stop early.

        Ended tracks are reported only with a checkpoint, so that both can be stored atomically.
        """
        pool, stop_event = ThreadPoolExecutor(self.thread_count, "chunk"), threading.Event()
        pending_chunks: dict[tuple[int, int], Iterator[ChunkUpdate]] = {}
        ended_tracks: list[Track] = []

        def track_chunk(start: float) -> Iterator[ChunkUpdate]:
            stream_index, index = tracker.stream.index, get_chunk_index(self.config, start)
            updates = pending_chunks.pop((stream_index, index), None)
            chunk_count = math.ceil((media.duration or 0) / self.config.chunk_duration)
            # A chunk that was not submitted runs in the calling thread, which counts as one.
            end_index = index + self.thread_count * (2 if updates else 1)
            for next_index in range(index + 1, min(end_index, chunk_count)):
                if (
                    tracker.is_seekable
                    and (key := (stream_index, next_index)) not in pending_chunks
                ):
                    pending_chunks[key] = self._submit_chunk(pool, stop_event, media, *key)
            return updates or tracker.track_chunk(start)

        try:
            with self.open_file() as media:
                tracker = ChunkedTracker(self.model, media, self.config)
                for step in tracker.track_file(checkpoint or Checkpoint(), track_chunk):
                    ended_tracks += step.ended_tracks
                    yield replace(step, ended_tracks=ended_tracks if step.checkpoint else ())
                    if step.checkpoint:
                        ended_tracks = []
        finally:
            stop_event.set()
            pool.shutdown(cancel_futures=True)

    def _submit_chunk(
        self,
        pool: ThreadPoolExecutor,
        stop_event: threading.Event,
        first_media: Media,
        stream_index: int,
        index: int,
    ) -> Iterator[ChunkUpdate]:
        """Track a chunk in `pool`. The result yields its updates, and then raises its error."""
        updates: SimpleQueue[ChunkUpdate | None] = SimpleQueue()

        def produce_updates() -> None:
            with self.open_file() as media:
                media.select_stream(stream_index)
                if isinstance(media, Video) and isinstance(first_media, Video):
                    media.share_keyframe_indices(first_media)
                start = index * self.config.chunk_duration
                for update in track_seekable_chunk(self.model, media, self.config, start):
                    if stop_event.is_set():
                        return
                    updates.put(update)

        def consume_updates() -> Iterator[ChunkUpdate]:
            yield from iter(updates.get, None)
            future.result()

        future = pool.submit(produce_updates)
        future.add_done_callback(lambda _: updates.put(None))
        return consume_updates()
