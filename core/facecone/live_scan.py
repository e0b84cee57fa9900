"""The scan of a live stream, in the Python API."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Self

from facecone.faces import Model, make_face_set
from facecone.media.live_stream import LiveStream
from facecone.pipeline import Pipeline, resolve_conflicts
from facecone.search import Decision
from facecone.tracking import Track, track

_RECENT_TRACK_COUNT = 64
"""The number of ended tracks with which a later one can have an identity conflict."""


class LiveScan[Result]:
    """Yields each track of a live stream, with its match, when the track ends.

    If the stream fails, the open tracks are yielded, and then its error is raised.
    """

    def __init__(
        self,
        model: Model,
        stream: LiveStream,
        pipeline: Pipeline,
        build_match: Callable[[Decision], Result],
    ) -> None:
        self._stream = stream
        self._results = _identify_tracks(model, stream, pipeline, build_match)

    def stop(self) -> None:
        """Disconnect. Any thread may call this; the iteration then ends with the open tracks."""
        self._stream.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Track, Result]:
        return next(self._results)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def _identify_tracks[Result](
    model: Model, stream: LiveStream, pipeline: Pipeline, build_match: Callable[[Decision], Result]
) -> Iterator[tuple[Track, Result]]:
    tracks, decisions = (
        deque[Track](maxlen=_RECENT_TRACK_COUNT),
        deque[Decision](maxlen=_RECENT_TRACK_COUNT),
    )
    cohort = pipeline.searcher.create_cohort()
    with stream:
        for ended_track in track(model, stream):
            faces = make_face_set(ended_track.faces)
            tracks.append(ended_track)
            decisions.append(replace(pipeline, cohort=cohort).identify_faces(faces))
            cohort = cohort.add_tracks([pipeline.searcher.pool_probe(faces).mean])
            yield ended_track, build_match(resolve_conflicts(tracks, decisions)[-1])
    if stream.error:
        raise stream.error
