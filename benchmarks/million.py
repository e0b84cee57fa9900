"""CPU time and rank-1 of the search against a flat search, in process, among millions of people.

python -m benchmarks.million DATA_DIRECTORY [--people 1000000]

The probes are real. Each synthetic person has one embedding, sampled from a Gaussian fitted to the
real people, in a temporary file. `benchmarks.scale` adds the store and HTTP. Linux only.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

import faiss
import numpy as np

from benchmarks.embedding import embed_small_faces, get_model
from benchmarks.scale import MILLION, MIN_SPEEDUP, read_peak_megabytes
from benchmarks.targets import Targets
from facecone.arrays import FaceSet, Matrix, normalize_l2
from facecone.gallery import calibration_of
from facecone.search import Searcher
from facecone.search.normalization import EmbeddingNormalizer

BLOCK_SIZE = 100_000
MIN_SPEEDUP_AT_TEN_MILLION = 20
MAX_PEAK_MEGABYTES = 4000
_UNKNOWN_QUALITY = np.full(BLOCK_SIZE, np.nan, np.float32)


class FlatSearch:
    """`IndexFlatIP` on one thread, over one block at a time, so that memory stays bounded."""

    def __init__(self, queries: Sequence[np.ndarray]) -> None:
        self._queries, self._row_count = np.stack(queries), 0
        self._top_scores = np.full(len(queries), -np.inf)
        self.top_rows = np.zeros(len(queries), int)
        self.query_ms = 0.0
        """The CPU time of one query over all blocks."""

    def search_block(self, templates: Matrix) -> None:
        faiss.omp_set_num_threads(1)
        index = faiss.IndexFlatIP(templates.shape[1])
        index.add(normalize_l2(templates))
        self.query_ms += measure_median_ms(lambda row: index.search(self._queries[[row]], 5), 5)
        scores, rows = (column[:, 0] for column in index.search(self._queries, 1))
        self.top_rows = np.where(scores > self._top_scores, rows + self._row_count, self.top_rows)
        self._top_scores = np.maximum(scores, self._top_scores)
        self._row_count += len(templates)


def measure_median_ms(function: Callable[[int], object], count: int) -> float:
    """Return the median CPU time of `function(index)` for each index below `count`."""
    durations = []
    for index in range(count):
        start = time.process_time()
        function(index)
        durations.append(time.process_time() - start)
    return 1000 * float(np.median(durations))


def sample_blocks(means: Matrix, count: int) -> Iterator[Matrix]:
    """Yield `count` samples of the Gaussian fitted to `means`, in blocks of `BLOCK_SIZE`."""
    cholesky_factor = np.linalg.cholesky(np.cov(means.T)).T.astype(np.float32)
    rng = np.random.default_rng(0)
    for start in range(0, count, BLOCK_SIZE):
        shape = (min(BLOCK_SIZE, count - start), means.shape[1])
        yield rng.standard_normal(shape, np.float32) @ cholesky_factor + means.mean(axis=0)


def check_search(targets: Targets, data_directory: Path, size: int, file: IO[bytes]) -> None:
    protocol = embed_small_faces(data_directory)
    names, people = list(protocol.people), list(protocol.people.values())
    tracks = [faces for name, faces in protocol.tracks if name in protocol.people]
    mate_ids = [names.index(name) for name, _ in protocol.tracks if name in protocol.people]
    means = np.stack([faces.vectors.mean(axis=0) for faces in people])

    def read_faces(person_id: int) -> FaceSet:
        if person_id < len(people):
            return people[person_id]
        file.seek((person_id - len(people)) * means[0].nbytes)
        return FaceSet(np.frombuffer(file.read(means[0].nbytes), "f4")[None], _UNKNOWN_QUALITY[:1])

    calibration = calibration_of(get_model("sface").card)
    searcher = Searcher(calibration, lambda ids: {key: read_faces(key) for key in ids})
    normalize = EmbeddingNormalizer(calibration)
    flat_search = FlatSearch([faces.vectors.mean(axis=0) for faces in tracks])
    centered_search = FlatSearch([normalize(faces).mean for faces in tracks])

    def add_people(face_sets: list[FaceSet], raw_means: Matrix, centered_means: Matrix) -> None:
        person_ids = range(len(searcher), len(searcher) + len(face_sets))
        searcher.put_templates(person_ids, searcher.build_templates(face_sets))
        flat_search.search_block(raw_means)
        centered_search.search_block(centered_means)

    add_people(people, means, np.stack([normalize(faces).mean for faces in people]))
    for block in sample_blocks(means, size - len(people)):
        file.write(block.tobytes())
        centered_block = normalize(FaceSet(block, _UNKNOWN_QUALITY[: len(block)])).embeddings
        add_people(
            [FaceSet(row, _UNKNOWN_QUALITY[:1]) for row in block[:, None]], block, centered_block
        )

    top_ids: list[int] = []
    search_ms = measure_median_ms(
        lambda index: top_ids.append(searcher.identify(tracks[index]).candidates[0].person),
        len(tracks),
    )
    speedup = flat_search.query_ms / search_ms
    targets.check(
        speedup >= (MIN_SPEEDUP_AT_TEN_MILLION if size >= 10 * MILLION else MIN_SPEEDUP),
        f"{search_ms:.2f} ms against {flat_search.query_ms:.2f} ms: {speedup:.1f} times as fast",
    )
    results = [top_ids, flat_search.top_rows, centered_search.top_rows]
    rank_1, flat_rank_1, centered_rank_1 = 100 * (np.array(results) == mate_ids).mean(axis=1)
    targets.check(
        rank_1 >= flat_rank_1 - 0.5,
        f"rank-1 {rank_1:.1f}% against {flat_rank_1:.1f}%, of {len(tracks)} tracks",
    )
    print(f"       rank-1 {centered_rank_1:.1f}% for exact search on the centered vectors")
    peak_mb = read_peak_megabytes(os.getpid())
    targets.check(peak_mb < MAX_PEAK_MEGABYTES, f"peak: {peak_mb:.0f} MB resident")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--people", type=int, default=MILLION)
    arguments = parser.parse_args()
    with tempfile.TemporaryFile() as file, Targets() as targets:
        check_search(targets, arguments.data_directory, arguments.people, file)


if __name__ == "__main__":
    main()
