"""A fixed-size block of index rows. FAISS crashes if an index grows during a search."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
lazy import faiss

from facecone.arrays import Matrix
from facecone.search.quantization import Codes, Records, extract_sign_codes

type Ids = NDArray[np.int64]

MIN_SCAN_ROWS = 1024
"""A smaller segment has no fast-scan index, and all its rows are ranked."""
MIN_SIGN_SCAN_ROWS = 1 << 15
"""A segment of this size is scanned at 1 bit per dimension instead of 2, in half the time."""
MIN_SIGN_SCAN_DIM = 128
"""The signs of fewer dimensions do not separate a person from a large gallery."""
SAMPLE_SIZE = 256
"""The maximum number of people in the sample from which a gallery calibrates itself."""
_GOLDEN_RATIO_HASH = np.uint64(0x9E3779B97F4A7C15)


def select_sample(person_ids: Ids) -> Ids:
    """Return the indices of the `SAMPLE_SIZE` distinct ids with the lowest hashes, in that order.

    The sample depends only on the set of ids, so every process selects the same people.
    """
    hashes = person_ids.astype(np.uint64) * _GOLDEN_RATIO_HASH
    indices = np.arange(len(hashes))
    if len(hashes) > SAMPLE_SIZE:
        indices = np.argpartition(hashes, SAMPLE_SIZE)[:SAMPLE_SIZE]
    return indices[np.argsort(hashes[indices])]


@dataclass(frozen=True, eq=False)
class Segment:
    """Records sorted by person id. Tombstones are copy-on-write, so a search sees a snapshot."""

    person_ids: Ids
    records: Records
    scan_index: Any
    tombstoned: NDArray[np.bool_]
    tombstone_bitmap: NDArray[np.uint8] | None
    live_count: int
    sample_rows: Ids
    """The first row, which is the mean embedding, of each sampled live person."""

    @classmethod
    def from_records(cls, person_ids: Ids, records: Records) -> Self:
        """Create a segment that takes ownership of both arrays, each of shape (n_rows,)."""
        if (person_ids[1:] < person_ids[:-1]).any():
            order = np.argsort(person_ids, kind="stable")
            person_ids, records = person_ids[order], records.take(order)
        row_count = len(records)
        scan_index = _build_scan_index(records["code"]) if row_count >= MIN_SCAN_ROWS else None
        tombstoned = np.zeros(row_count, bool)
        sample_rows = _select_sample_rows(person_ids, tombstoned)
        return cls(person_ids, records, scan_index, tombstoned, None, row_count, sample_rows)

    @classmethod
    def from_segments(cls, segments: Sequence[Self]) -> Self:
        """Merge the live rows of `segments`."""
        person_ids = np.concatenate([part.person_ids[~part.tombstoned] for part in segments])
        records = np.empty(len(person_ids), segments[0].records.dtype)
        outputs = np.split(records, np.cumsum([segment.live_count for segment in segments])[:-1])
        for segment, output in zip(segments, outputs, strict=True):
            # NumPy buffers `out` in the default mode.
            segment.records.take(np.flatnonzero(~segment.tombstoned), out=output, mode="clip")
        return cls.from_records(person_ids, records)

    def _find_rows(self, person_ids: Ids) -> Ids:
        """Return the row indices of the distinct `person_ids`, including tombstoned rows."""
        starts = np.searchsorted(self.person_ids, person_ids)
        counts = np.searchsorted(self.person_ids, person_ids, side="right") - starts
        offsets: Ids = np.repeat(starts + counts - counts.cumsum(), counts)
        return offsets + np.arange(len(offsets))

    def count_people(self, person_ids: Ids) -> int:
        """Return the number of the distinct `person_ids` that have live rows."""
        rows = np.minimum(np.searchsorted(self.person_ids, person_ids), len(self.person_ids) - 1)
        return int(np.count_nonzero((self.person_ids[rows] == person_ids) & ~self.tombstoned[rows]))

    def exclude_people(self, person_ids: Ids) -> Self:
        """Return a view of this segment in which the rows of `person_ids` are tombstoned."""
        rows = self._find_rows(person_ids)
        if not len(rows):
            return self
        tombstoned = self.tombstoned.copy()
        tombstoned[rows] = True
        sample_rows = self.sample_rows
        if tombstoned[sample_rows].any():
            sample_rows = _select_sample_rows(self.person_ids, tombstoned)
        return replace(
            self,
            tombstoned=tombstoned,
            tombstone_bitmap=np.packbits(tombstoned, bitorder="little"),
            live_count=int(np.count_nonzero(~tombstoned)),
            sample_rows=sample_rows,
        )

    def zero_person_rows(self, person_ids: Ids) -> None:
        """Overwrite the records and FAISS codes of `person_ids` with zeros, in place."""
        rows = self._find_rows(person_ids)
        self.records[rows] = np.zeros((), self.records.dtype)
        if self.scan_index is not None:
            # FAISS stores a block of 32 rows as 16 bytes per subquantizer: one nibble per row.
            codes = faiss.rev_swig_ptr(self.scan_index.codes.data(), self.scan_index.codes.size())
            blocks = codes.reshape(-1, self.scan_index.M2, 16)
            byte_offsets = rows % 8 * 2 + rows % 16 // 8
            for nibble, keep_mask in enumerate((0xF0, 0x0F)):
                in_nibble = rows % 32 // 16 == nibble
                blocks[rows[in_nibble] // 32, :, byte_offsets[in_nibble]] &= keep_mask

    def scan_codes(self, get_table: Callable[[int], Matrix], count: int) -> Ids:
        """Return the `count` live rows with the highest lookup-table sums; if small, all.

        `get_table` takes the number of bits per dimension.
        """
        if self.scan_index is None:
            return np.flatnonzero(~self.tombstoned)
        params = None
        if self.tombstone_bitmap is not None:
            tombstones = faiss.IDSelectorBitmap(self.tombstone_bitmap)
            params = faiss.SearchParameters(sel=faiss.IDSelectorNot(tombstones))
        # The setting is thread-local. Parallelism comes from concurrent searches.
        faiss.omp_set_num_threads(1)
        table = get_table(_select_bits_per_dim(self.records["code"]))
        rows: Ids = self.scan_index.search(table.reshape(1, -1), count, params=params)[1][0]
        return rows[rows >= 0]


def _select_sample_rows(person_ids: Ids, tombstoned: NDArray[np.bool_]) -> Ids:
    rows = np.flatnonzero((np.diff(person_ids, prepend=-1) != 0) & ~tombstoned)
    return rows[select_sample(person_ids[rows])]


def _select_bits_per_dim(codes: Codes) -> int:
    return 1 if len(codes) >= MIN_SIGN_SCAN_ROWS and 4 * codes.shape[1] >= MIN_SIGN_SCAN_DIM else 2


def _build_scan_index(codes: Codes) -> Any:
    """Build a fast-scan index with one-hot centroids, so that a query is a lookup table."""
    bits_per_dim = _select_bits_per_dim(codes)
    code_count = bits_per_dim * codes.shape[1]
    pq_index = faiss.IndexPQ(16 * code_count, code_count, 4, faiss.METRIC_INNER_PRODUCT)
    one_hot = np.tile(np.eye(16, dtype=np.float32).ravel(), code_count)
    faiss.copy_array_to_vector(one_hot, pq_index.pq.centroids)
    pq_index.is_trained = True
    pq_index.add_sa_codes(extract_sign_codes(codes) if bits_per_dim == 1 else codes.copy())
    scan_index = faiss.IndexPQFastScan(pq_index)
    scan_index.orig_codes = None  # a raw pointer into `pq_index`
    return scan_index
