"""The in-memory index of a gallery's templates, which shortlists candidates for a probe."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from threading import Lock

import numpy as np

from facecone.arrays import Matrix, Vector
from facecone.search.pooling import WeightedEmbeddings
from facecone.search.quantization import (
    ProductQuantizer,
    Records,
    build_lookup_table,
    concatenate_records,
    decode_records,
    score_records,
)
from facecone.search.segment import Ids, Segment, select_sample
from facecone.search.self_calibration import ScoreMoments
from facecone.sets.cone import Cone
from facecone.sets.one_class import fit_one_class

SCAN_RESULT_ROWS = 1200
"""The number of rows that the fast scan selects, over all segments, for ranking at 8 bits."""
MIN_ROWS_PER_SEGMENT = 64
MAX_MERGE_ROWS = 1 << 18
"""Bounds the time and the temporary memory of one write."""


@dataclass(frozen=True, eq=False)
class Shortlist:
    """Distinct people by descending similarity, with each one's template row nearest the probe."""

    person_ids: Ids
    embeddings: Matrix
    similarities: Vector


@dataclass(frozen=True, eq=False)
class GallerySample:
    """A pseudorandom sample of a gallery's people, with the record of each one's mean."""

    person_ids: Ids
    records: Records

    def resample_segments(self, segments: Sequence[Segment]) -> GallerySample:
        """Return the sample of `segments`. If it equals this one, its statistics are reused."""
        id_batches, record_batches = [self.person_ids[:0]], [self.records[:0]]
        for segment in segments:
            id_batches.append(segment.person_ids[segment.sample_rows])
            record_batches.append(segment.records.take(segment.sample_rows))
        person_ids = np.concatenate(id_batches)
        rows = select_sample(person_ids)
        person_ids, records = person_ids[rows], concatenate_records(record_batches).take(rows)
        has_same_ids = np.array_equal(person_ids, self.person_ids)
        if has_same_ids and records.tobytes() == self.records.tobytes():
            return self
        return GallerySample(person_ids, records)

    @cached_property
    def _means(self) -> Matrix:
        return decode_records(self.records)

    @cached_property
    def moments(self) -> ScoreMoments:
        """The statistics of the similarities among the sampled people."""
        return ScoreMoments.from_people(self._means)

    def compute_scores(self, probes: Matrix, excluded_ids: Sequence[int] = ()) -> Matrix:
        """Return the similarities of `probes` to the sample, shape (n_probes, n_people)."""
        is_included = self.person_ids[:, None] != np.array(excluded_ids, np.int64)
        return (probes @ self._means.T)[:, is_included.all(axis=1)]


class SegmentedIndex:
    """A copy-on-write index: writers lock and replace the tuple of segments; readers never lock."""

    def __init__(self, quantizer: ProductQuantizer) -> None:
        self._quantizer = quantizer
        self._segments: tuple[Segment, ...] = ()
        self.sample = GallerySample(np.empty(0, np.int64), np.empty(0, quantizer.record_dtype))
        self._person_count = 0
        self._write_lock = Lock()

    def __len__(self) -> int:
        return self._person_count

    def put_templates(self, ids: Sequence[int], templates: Sequence[bytes]) -> None:
        """Add or replace people's templates. If an id repeats, its last template is used."""
        templates_by_id = dict(zip(ids, templates, strict=True))
        if not templates_by_id:
            return
        person_ids, dtype = np.fromiter(templates_by_id, np.int64), self._quantizer.record_dtype
        byte_counts = np.fromiter(map(len, templates_by_id.values()), np.int64)
        row_counts, remainders = np.divmod(byte_counts, dtype.itemsize)
        if remainders.any() or not row_counts.all():
            raise ValueError(f"templates must consist of {dtype.itemsize}-byte records")
        records = np.frombuffer(bytearray().join(templates_by_id.values()), dtype)
        segment = Segment.from_records(np.repeat(person_ids, row_counts), records)
        with self._write_lock:
            self._publish_segments(person_ids, segment)
            self._person_count += len(person_ids)

    def remove_people(self, ids: Iterable[int]) -> None:
        """Remove people, and overwrite their rows with zeros."""
        person_ids = np.unique(np.fromiter(ids, np.int64))
        with self._write_lock:
            old_segments = self._segments
            self._publish_segments(person_ids)
            for segment in old_segments:
                segment.zero_person_rows(person_ids)

    def _publish_segments(self, removed_ids: Ids, *new_segments: Segment) -> None:
        removed_count = sum(segment.count_people(removed_ids) for segment in self._segments)
        old_segments = (segment.exclude_people(removed_ids) for segment in self._segments)
        self._segments = _compact_segments([*old_segments, *new_segments])
        self.sample = self.sample.resample_segments(self._segments)
        self._person_count -= removed_count

    def find_candidates(self, probe: WeightedEmbeddings, count: int, excluded: Ids) -> Shortlist:
        """Scan the codes with the probe's cone, and rank `count` people by 8-bit rows."""
        segments = self._segments
        if len(excluded):
            segments = tuple(segment.exclude_people(excluded) for segment in segments)
        get_table = cache(lambda bits: build_lookup_table(self._fit_cone(probe, bits), bits))
        total_rows = max(sum(segment.live_count for segment in segments), 1)
        id_batches = [np.empty(0, np.int64)]
        record_batches = [np.empty(0, self._quantizer.record_dtype)]
        for segment in segments:
            quota = max(SCAN_RESULT_ROWS * segment.live_count // total_rows, MIN_ROWS_PER_SEGMENT)
            rows = segment.scan_codes(get_table, quota)
            id_batches.append(segment.person_ids[rows])
            record_batches.append(segment.records.take(rows))
        person_ids, records = np.concatenate(id_batches), concatenate_records(record_batches)
        similarities = score_records(records, probe.mean)
        rows_by_person: dict[int, int] = {}
        for row in np.argsort(-similarities):
            if len(rows_by_person) == count:
                break
            rows_by_person.setdefault(person_ids[row], row)
        rows = np.fromiter(rows_by_person.values(), np.int64)
        return Shortlist(person_ids[rows], decode_records(records.take(rows)), similarities[rows])

    def _fit_cone(self, probe: WeightedEmbeddings, bits_per_dim: int) -> Cone:
        center = self._quantizer.project_embeddings(probe.mean[None])
        if bits_per_dim == 1:  # every function of one bit is linear, so L1 weights add nothing
            return Cone(center[0], -center[0], np.zeros_like(center[0]), 0.0)
        # The only negative is the mean impostor, at the origin, which tilts the cone away from
        # other people. Without it, full recall takes 20 times as many rows. The prior prevents
        # outliers in the table, which would exhaust its 8-bit range.
        return fit_one_class(
            self._quantizer.project_embeddings(probe.embeddings),
            np.zeros_like(center),
            center=center[0],
            shrinkage=1,
            prior_spread=1,
            prior_count=16 + 2 * len(probe),
            steps=4,
        )


def _compact_segments(segments: list[Segment]) -> tuple[Segment, ...]:
    """Merge segments of similar size, and rewrite those with over 25% tombstoned rows."""
    stack: list[Segment] = []
    for segment in segments:
        if not segment.live_count:
            continue
        batch, size = [segment], segment.live_count
        while stack and stack[-1].live_count < min(2 * size, MAX_MERGE_ROWS - size + 1):
            size += stack[-1].live_count
            batch.insert(0, stack.pop())
        needs_rewrite = len(batch) > 1 or segment.live_count < 0.75 * len(segment.person_ids)
        stack.append(Segment.from_segments(batch) if needs_rewrite else segment)
    return tuple(stack)
