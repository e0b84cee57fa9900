"""Decides in which frames a face stays visible. A face is hidden unless this proves it safe."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby

import numpy as np

from facecone.arrays import FaceSet
from facecone.pipeline import Pipeline, resolve_conflicts
from facecone.redaction.tracklets import DenseTracklet, FaceSample
from facecone.search import Decision

EXCLUSION_FPIR = 0.2
"""A face may be a hidden person if it resembles them more than all but this share of strangers."""
_POOLING_RADIUS = 8
"""The samples on each side of a sample that may support its decision."""
_MIN_POOLING_SIMILARITY = 0.55
"""The cosine similarity from which two samples of a tracklet are pooled."""


class _Verdict(Enum):
    VISIBLE = auto()
    UNCERTAIN = auto()
    HIDDEN = auto()


@dataclass(frozen=True)
class VisibleSpan:
    """The frame indices, both included, between which a tracklet's face stays visible."""

    tracklet_id: int
    start: int
    end: int
    decision: Decision


@dataclass(frozen=True)
class RedactionPolicy:
    """Shows only the people with `keep_ids`, or else everybody but those with `hide_ids`."""

    pipeline: Pipeline
    keep_ids: frozenset[int] = frozenset()
    hide_ids: frozenset[int] = frozenset()

    def find_visible_spans(self, tracklets: Mapping[int, DenseTracklet]) -> list[VisibleSpan]:
        spans = [*self._find_tracklet_spans(*item) for item in tracklets.items()]
        if self.hide_ids:
            return spans
        # Of two simultaneous faces that match one kept person, at most one is that person.
        decisions = resolve_conflicts(spans, [span.decision for span in spans])
        return [span for span, d in zip(spans, decisions, strict=True) if d.status == "known"]

    def _find_tracklet_spans(
        self, tracklet_id: int, tracklet: DenseTracklet
    ) -> Iterator[VisibleSpan]:
        """Yield each run of visible samples within a segment: a discontinuity ends a span."""
        samples = [*segment for segment in tracklet.segments]
        results = {
            sample: self._decide_sample(samples, index) for index, sample in enumerate(samples)
        }
        if self.hide_ids and any(verdict is _Verdict.HIDDEN for verdict, _ in results.values()):
            # A poor view of a hidden person matches nobody, so only a match to another is proof.
            for sample, (verdict, decision) in results.items():
                if verdict is _Verdict.VISIBLE and decision and decision.status != "known":
                    results[sample] = _Verdict.UNCERTAIN, decision
        for segment in tracklet.segments:
            verdicts = [results[sample][0] for sample in segment]
            # In a dissolve, the sample next to a hidden person's is a blend of both faces.
            is_visible = {
                sample: verdicts[index] is _Verdict.VISIBLE
                and _Verdict.HIDDEN not in verdicts[max(index - 1, 0) : index + 2]
                for index, sample in enumerate(segment)
            }
            for is_run_visible, run in groupby(segment, is_visible.__getitem__):
                if is_run_visible:
                    run_samples = list(run)
                    decisions = filter(None, (results[sample][1] for sample in run_samples))
                    best = max(decisions, key=lambda decision: decision.score or 0)
                    start, end = run_samples[0].frame_index, run_samples[-1].frame_index
                    yield VisibleSpan(tracklet_id, start, end, best)

    def _decide_sample(
        self, samples: Sequence[FaceSample], index: int
    ) -> tuple[_Verdict, Decision | None]:
        if (pooled_faces := _pool_similar_samples(samples, index)) is None:
            return _Verdict.UNCERTAIN, None
        own_face = FaceSet(pooled_faces.vectors[:1], pooled_faces.quality[:1])
        decision = self.pipeline.identify_faces(pooled_faces)
        if self.hide_ids:
            return self._decide_exclusion(decision, pooled_faces, own_face), decision
        if decision.person in self.keep_ids:
            # The pooled faces may outvote this one, so it must resemble the person by itself.
            is_plausible = self._is_plausible(own_face, decision.person)
            return _Verdict.VISIBLE if is_plausible else _Verdict.UNCERTAIN, decision
        is_other_person = decision.status == "known" or (
            decision.status == "unknown"
            and not any(self._is_plausible(pooled_faces, key) for key in self.keep_ids)
        )
        return _Verdict.HIDDEN if is_other_person else _Verdict.UNCERTAIN, decision

    def _decide_exclusion(
        self, decision: Decision, pooled_faces: FaceSet, own_face: FaceSet
    ) -> _Verdict:
        """Return `VISIBLE` only if the faces are surely not of any hidden person."""
        if decision.person in self.hide_ids:
            return _Verdict.HIDDEN
        # Not to match at the gallery's FPIR is weak evidence, unless somebody else does match.
        pipeline = self.pipeline if decision.status == "known" else self._lenient_pipeline
        is_excluded = decision.status != "unclear" and not any(
            _reaches_threshold(pipeline.verify_faces(faces, person_id))
            for person_id in self.hide_ids
            for faces in (pooled_faces, own_face)
        )
        return _Verdict.VISIBLE if is_excluded else _Verdict.UNCERTAIN

    @property
    def _lenient_pipeline(self) -> Pipeline:
        return replace(self.pipeline, false_name_rate=EXCLUSION_FPIR)

    def _is_plausible(self, faces: FaceSet, person_id: int) -> bool:
        return _reaches_threshold(self._lenient_pipeline.verify_faces(faces, person_id))


def _reaches_threshold(decision: Decision) -> bool:
    return (decision.score or 0) >= decision.threshold


def _pool_similar_samples(samples: Sequence[FaceSample], index: int) -> FaceSet | None:
    """Return the sample at `index`, followed by the nearby ones that resemble it."""
    if (sample := samples[index]).embedding is None:
        return None
    nearby = samples[max(index - _POOLING_RADIUS, 0) : index + _POOLING_RADIUS + 1]
    rows = [(s.embedding, s.quality) for s in nearby if s.embedding is not None and s is not sample]
    vectors, qualities = map(np.array, zip((sample.embedding, sample.quality), *rows, strict=True))
    directions = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    is_similar = directions @ directions[0] >= _MIN_POOLING_SIMILARITY
    return FaceSet(vectors[is_similar], qualities[is_similar].astype(np.float32))
