"""The search cascade over one gallery."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from facecone.arrays import FaceSet, Matrix, Vector
from facecone.errors import InvalidInputError, NotFoundError
from facecone.search.calibration import Calibration
from facecone.search.cohort import MIN_COHORT_SIZE, Cohort, SourceNormalizer
from facecone.search.decision import (
    DEFAULT_FALSE_NAME_RATE,
    Decision,
    RankedCandidate,
    Threshold,
    make_decision,
)
from facecone.search.foreign_threshold import estimate_threshold
from facecone.search.index import SegmentedIndex
from facecone.search.normalization import EmbeddingNormalizer
from facecone.search.pooling import WeightedEmbeddings, compute_row_slices
from facecone.search.probe import Probe
from facecone.search.quantization import ProductQuantizer
from facecone.search.rerank import Rerank, rerank_candidates
from facecone.search.self_calibration import ScoreMoments, update_calibration
from facecone.search.templates import TEMPLATE_FORMAT, encode_templates
from facecone.search.vectors import validate_face_set

RESCORE_COUNT = 8
"""The number of top candidates whose enrolled faces are fetched, rescored and reranked."""
NEGATIVE_COUNT = 32
"""The number of further candidates, which are a reranker's negatives."""
POOLING_GAIN = 1.3
"""The ratio of the similarity of three faces' mean to that of the nearest, at cosines of 0.4."""
NORMALIZATION_SLACK = 0.06
"""How far below the gallery's threshold a probe that source normalization names may score."""

type FaceFetcher = Callable[[Sequence[int]], Mapping[int, FaceSet]]
type FacesById = dict[int, WeightedEmbeddings]


class Searcher:
    """Identifies tracks among one gallery's people. Searches may run concurrently with writes.

    Args:
        calibration: The constants of the model that produced the embeddings.
        fetch: Returns the enrolled faces by person id. It may omit deleted people.
    """

    def __init__(self, calibration: Calibration, fetch: FaceFetcher = lambda ids: {}) -> None:
        self.version = f"{TEMPLATE_FORMAT}-{calibration.version}"
        """Templates that were built under another version must be rebuilt."""
        self._calibration = calibration
        self._fetch = fetch
        self._normalize = EmbeddingNormalizer(calibration)
        self._quantizer = ProductQuantizer(calibration.embedding_dim)
        self._index = SegmentedIndex(self._quantizer)
        self._face_cache: FacesById | None = None

    @classmethod
    def from_people(cls, calibration: Calibration, people: Sequence[FaceSet]) -> Self:
        """Create a searcher over `people`, whose ids are their indices."""
        searcher = cls(calibration, lambda ids: {person_id: people[person_id] for person_id in ids})
        searcher.put_templates(range(len(people)), searcher.build_templates(people))
        return searcher

    def bind_fetch(self, fetch: FaceFetcher) -> Self:
        """Return a view of this index that reads faces through `fetch`, and caches them.

        Use it for a series of searches during which no person changes.
        """
        searcher = copy(self)
        searcher._fetch, searcher._face_cache = fetch, {}
        return searcher

    def __len__(self) -> int:
        return len(self._index)

    def build_templates(self, people: Sequence[FaceSet]) -> list[bytes]:
        """Return one storable template per person, for `put_templates`."""
        for faces in people:
            validate_face_set(faces, self._calibration.embedding_dim)
        return encode_templates(people, self._normalize, self._quantizer)

    def put_templates(self, ids: Sequence[int], templates: Sequence[bytes]) -> None:
        """Add or replace the templates of the people with `ids`."""
        self._index.put_templates(ids, templates)

    def remove_people(self, ids: Iterable[int]) -> None:
        """Remove the people with `ids`, and overwrite their templates in memory."""
        self._index.remove_people(ids)

    def identify(
        self,
        track: FaceSet,
        *,
        rerank: Rerank = "epcc",
        top: int = 5,
        false_name_rate: float = DEFAULT_FALSE_NAME_RATE,
        excluded_ids: Collection[int] = (),
        cohort: Cohort | None = None,
    ) -> Decision:
        """Search the gallery for the person in `track` (1:N).

        Args:
            track: The probe's faces.
            rerank: The reranker of the top candidates.
            top: The number of candidates to list. It does not affect the status.
            false_name_rate: The target FPIR, between 0 and 1 exclusive.
            excluded_ids: The ids of people to omit from this search.
            cohort: The people who were seen in the track's source, for source normalization.

        Raises:
            InvalidInputError: `no_face`, `wrong_width` or `bad_rate`.
        """
        probe = self._build_probe(track)
        excluded_ids = np.array(sorted(set(excluded_ids)), np.int64)
        count = RESCORE_COUNT + NEGATIVE_COUNT
        shortlist = self._index.find_candidates(probe.faces, max(count, top), excluded_ids)
        person_ids = shortlist.person_ids.tolist()
        people = self._load_faces(person_ids[:RESCORE_COUNT])
        negatives = shortlist.embeddings[RESCORE_COUNT:count]
        # A cohort's constants assume a scale of similarities, which a foreign model may not have.
        cohort = None if self._calibration.is_foreign else cohort
        probe, normalizer = _normalize_probe(probe, people, cohort)
        candidates = list(people.values())
        similarities = [probe.score_person(faces, self._calibration) for faces in candidates]
        final_scores = rerank_candidates(rerank, probe.faces, candidates, negatives, similarities)
        ranked = _rank_people(people, final_scores or similarities)
        rerank = rerank if final_scores else "none"
        best = {candidate.person: people[candidate.person] for candidate in ranked[:1]}
        threshold = self._compute_threshold(probe, best, false_name_rate, len(self), normalizer)
        if ranked:
            # Further candidates only extend the list, so their scores are capped below the margin.
            cap = max(min(ranked[-1].score, ranked[0].score - self._calibration.margin), 0)
            scores = shortlist.similarities[RESCORE_COUNT:top].astype(float).clip(0, cap).tolist()
            ranked += map(RankedCandidate, person_ids[RESCORE_COUNT:top], scores, strict=False)
        return make_decision(probe, ranked, threshold, self._calibration, rerank=rerank, top=top)

    def verify(
        self, track: FaceSet, person: int, *, false_name_rate: float = DEFAULT_FALSE_NAME_RATE
    ) -> Decision:
        """Match `track` against the person with the id `person` alone (1:1).

        Raises:
            NotFoundError: `unknown_person`.
        """
        people = self._load_faces([person])
        if not people:
            raise NotFoundError("unknown_person", f"There is no person {person}.")
        return self._verify_track(track, people, false_name_rate)

    def compare_sets(self, track: FaceSet, person: FaceSet, false_name_rate: float) -> Decision:
        """Match `track` against the faces of an unenrolled `person` (1:1), who gets the id 0."""
        people = {0: self._normalize(person).remove_duplicates()}
        return self._verify_track(track, people, false_name_rate)

    def pool_probe(self, track: FaceSet) -> WeightedEmbeddings:
        """Return the normalized faces of `track` that a decision uses."""
        return self._build_probe(track).faces

    def create_cohort(self, means: Iterable[Vector] = ()) -> Cohort:
        """Return the cohort of a source whose tracks have these pooled means, oldest first."""
        return Cohort.create_empty(self._calibration.embedding_dim).add_tracks(means)

    def estimate_fpir(self, false_name_rate: float, person_count: int) -> float:
        """Return the expected FPIR of one-face impostors who resemble the enrolled people.

        `person_count` is the size of the gallery, of which this searcher may hold only a sample.
        """
        calibration = update_calibration(self._calibration, self._index.sample.moments)
        threshold = calibration.compute_threshold(
            false_name_rate, max(person_count, 1), reliability=calibration.steadiness
        )
        return calibration.crowd.compute_fpir(threshold, person_count)

    def find_affected_probes(
        self, means: Matrix, people: Sequence[FaceSet], false_name_rate: float
    ) -> NDArray[np.bool_]:
        """Mark the probes on which one of `people` could score above threshold - margin.

        `means` holds the pooled means, shape (n_probes, embedding_dim); the result is (n_probes,).
        """
        moments = self._index.sample.moments
        # A threshold follows the probe's mean impostor score, which normalization makes zero.
        calibration = update_calibration(self._calibration, replace(moments, mean=0))
        threshold = calibration.compute_threshold(false_name_rate, max(len(self), 1), 0)
        threshold -= NORMALIZATION_SLACK
        pooled_people = [self._normalize(faces).remove_duplicates() for faces in people]
        mean_scores = means @ np.stack([faces.mean for faces in pooled_people]).T
        face_scores = means @ np.concatenate([faces.embeddings for faces in pooled_people]).T
        nearest_scores = POOLING_GAIN * face_scores.max(axis=1) - calibration.nearest_handicap
        max_scores = np.maximum(mean_scores.max(axis=1), nearest_scores)
        return np.asarray(max_scores >= threshold - calibration.margin)

    def _verify_track(self, track: FaceSet, people: FacesById, fpir: float) -> Decision:
        probe = self._build_probe(track)
        scores = [probe.score_person(faces, self._calibration) for faces in people.values()]
        ranked = _rank_people(people, scores)
        threshold = self._compute_threshold(probe, people, fpir, size=1)
        return make_decision(probe, ranked, threshold, self._calibration, rerank="none", top=1)

    def _build_probe(self, track: FaceSet) -> Probe:
        validate_face_set(track, self._calibration.embedding_dim)
        return Probe.from_faces(self._normalize(track), self._calibration)

    def _load_faces(self, person_ids: list[int]) -> FacesById:
        cache = {} if self._face_cache is None else self._face_cache
        missing_ids = [person_id for person_id in person_ids if person_id not in cache]
        if missing_ids and (face_sets := self._fetch(missing_ids)):
            faces = self._normalize(*face_sets.values())
            slices = zip(face_sets, compute_row_slices(face_sets.values()), strict=True)
            cache.update((person_id, faces[rows].remove_duplicates()) for person_id, rows in slices)
        return {person_id: cache[person_id] for person_id in person_ids if person_id in cache}

    def _compute_threshold(
        self,
        probe: Probe,
        best: FacesById,
        fpir: float,
        size: int,
        normalizer: SourceNormalizer | None = None,
    ) -> Threshold:
        """Return the threshold in a gallery of `size`. `best` holds the best candidate, if any."""
        if not 0 < fpir < 1:
            detail = f"false_name_rate must be between 0 and 1, not {fpir}."
            raise InvalidInputError("bad_rate", detail)
        sample, steadiness = self._index.sample, self._calibration.steadiness
        probe_scores = sample.compute_scores(probe.faces.mean[None], list(best))[0]
        if self._calibration.is_foreign:
            means = [faces.mean for faces in best.values()] or [probe.faces.mean]
            person_scores = sample.compute_scores(means[0][None], list(best))[0]
            pair_rate = fpir / max(size, 1)
            return estimate_threshold(probe_scores, person_scores, sample.moments.mean, pair_rate)
        if normalizer:
            moments = ScoreMoments.from_scores(sample.compute_scores(normalizer.normalize_cohort()))
        else:
            moments = sample.moments
        calibration = update_calibration(self._calibration, moments, probe_scores)
        reliability = probe.reliability * math.prod(
            faces.estimate_reliability(steadiness) for faces in best.values()
        )
        residual_bias = normalizer.residual_bias if normalizer else 1
        return Threshold(
            calibration.compute_threshold(fpir, max(size, 1), reliability, residual_bias)
        )


def _normalize_probe(
    probe: Probe, people: FacesById, cohort: Cohort | None
) -> tuple[Probe, SourceNormalizer | None]:
    """Apply source normalization, if `cohort` has enough people besides the probe's.

    A poor probe may not resemble its person's other tracks, but the first of `people` does.
    """
    if cohort and people:
        cohort = cohort.exclude_people(probe.faces.mean, next(iter(people.values())).mean)
        if len(cohort) >= MIN_COHORT_SIZE:
            normalizer = SourceNormalizer(cohort)
            return replace(probe, faces=normalizer(probe.faces)), normalizer
    return probe, None


def _rank_people(person_ids: Iterable[int], scores: Sequence[float]) -> list[RankedCandidate]:
    clipped_scores = (min(max(score, 0.0), 1.0) for score in scores)
    candidates = map(RankedCandidate, person_ids, clipped_scores, strict=True)
    return sorted(candidates, key=lambda candidate: -candidate.score)
