"""The one recognition pipeline: track faces, identify each track, resolve identity conflicts.

The Python API, scans, live sessions, cameras and CompreFace's routes all decide through it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from facecone.arrays import FaceSet
from facecone.faces import make_face_set
from facecone.search import (
    DEFAULT_FALSE_NAME_RATE,
    Cohort,
    Decision,
    Rerank,
    Searcher,
    confirm_decision,
    resolve_identity_conflicts,
)
lazy from facecone.tracking import Track

MAX_COHORT_TRACKS = 128
"""The maximum number of a source's tracks from which its cohort is built."""
COHORT_TRACK_STEP = 8
"""A file's cohort grows by this many tracks, so that a running scan rarely has to rematch."""
MEAN_DTYPE = np.dtype("<f2")
"""The precision of a stored track's pooled embedding, and so of every file's cohort."""

_NO_USABLE_FACE = Decision(
    status="unclear",
    person=None,
    score=None,
    threshold=1.0,
    reason="no_usable_face",
    candidates=[],
    faces_used=0,
    rerank="none",
)


class TimeSpan(Protocol):
    """When a track is visible, in seconds. Both ends are included."""

    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...


@dataclass(frozen=True)
class Pipeline:
    """Identifies tracks among the people of `searcher`, at the target FPIR `false_name_rate`."""

    searcher: Searcher
    false_name_rate: float = DEFAULT_FALSE_NAME_RATE
    cohort: Cohort | None = None
    """The people who were seen in the tracks' source, for source normalization."""

    def identify_faces(self, faces: FaceSet, rerank: Rerank = "epcc", top: int = 5) -> Decision:
        """Identify one track from its faces, and list `top` candidates."""
        return self.searcher.identify(
            faces, rerank=rerank, top=top, false_name_rate=self.false_name_rate, cohort=self.cohort
        )

    def verify_faces(self, faces: FaceSet, person_id: int) -> Decision:
        """Match one track against one person alone."""
        return self.searcher.verify(faces, person_id, false_name_rate=self.false_name_rate)

    def find_duplicate(self, faces: FaceSet) -> int | None:
        """Return the enrolled person whom a new person's faces match, if any.

        Enrolling both would make every later track of either `close_candidates`.
        """
        decision = self.identify_faces(faces, rerank="none", top=1)
        is_match = decision.score is not None and decision.score >= decision.threshold
        return decision.candidates[0].person if is_match else None

    def identify_corrected(
        self, faces: FaceSet | None, corrections: Mapping[int, bool]
    ) -> Decision:
        """Identify a stored track, subject to users' corrections.

        Args:
            faces: None if the model could embed none of the track's faces.
            corrections: By person id, whether the track is that person. The last True one wins.
        """
        rejected_ids = [person_id for person_id, is_person in corrections.items() if not is_person]
        confirmed_ids = [person_id for person_id, is_person in corrections.items() if is_person]
        decision, rate = _NO_USABLE_FACE, self.false_name_rate
        if faces:
            decision = self.searcher.identify(
                faces, false_name_rate=rate, excluded_ids=rejected_ids, cohort=self.cohort
            )
        return confirm_decision(decision, confirmed_ids[-1]) if confirmed_ids else decision

    def identify_tracks(
        self, tracks: Sequence[Track], decide: Callable[[Track], Decision] | None = None
    ) -> list[Decision]:
        """Identify the tracks of one source, and resolve the conflicts among them.

        `decide` gives the decision on one track alone; by default, `identify_faces` does, with
        the cohort of `tracks`.
        """
        if decide:
            return resolve_conflicts(tracks, list(map(decide, tracks)))
        pipeline = replace(self, cohort=self._create_file_cohort(tracks))
        decisions = [pipeline.identify_faces(make_face_set(track.faces)) for track in tracks]
        return resolve_conflicts(tracks, decisions)

    def _create_file_cohort(self, tracks: Sequence[Track]) -> Cohort | None:
        """Return a cohort that is independent of the order of `tracks`."""
        if not select_cohort_tracks(tracks):
            return None
        rows = sorted(
            (track.end, track.start, faces.mean.astype(MEAN_DTYPE).tobytes())
            for track in tracks
            for faces in [self.searcher.pool_probe(make_face_set(track.faces))]
        )
        means = (np.frombuffer(mean, MEAN_DTYPE) for *_, mean in select_cohort_tracks(rows))
        return self.searcher.create_cohort(mean.astype(np.float32) for mean in means)


def select_cohort_tracks[T](tracks: Sequence[T]) -> Sequence[T]:
    """Return the tracks that form a file's cohort, given all of them by ascending end time."""
    return tracks[: min(len(tracks) - len(tracks) % COHORT_TRACK_STEP, MAX_COHORT_TRACKS)]


def resolve_conflicts(spans: Sequence[TimeSpan], decisions: Sequence[Decision]) -> list[Decision]:
    """Of the tracks in one source that overlap in time and name one person, keep the best."""
    return resolve_identity_conflicts(decisions, [(span.start, span.end) for span in spans])
