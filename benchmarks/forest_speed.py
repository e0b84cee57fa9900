"""The CPU time of a search with the forest reranker, on one core.

python -m benchmarks.forest_speed DATA_DIRECTORY
"""

import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.embedding import EmbeddedProtocol, embed_single_camera, embed_small_faces
from benchmarks.targets import Targets
from facecone.faces import load_card
from facecone.gallery import calibration_of
from facecone.search import Searcher

TRACK_COUNT = 60
MAX_SEARCH_MS = 100


def measure_search_times(protocol: EmbeddedProtocol) -> list[float]:
    """Return the CPU milliseconds of the first `TRACK_COUNT` searches in which the forest ran."""
    people = list(protocol.people.values())
    calibration = calibration_of(load_card("sface"))
    searcher = Searcher(
        calibration, lambda ids: {person_id: people[person_id] for person_id in ids}
    )
    searcher.put_templates(range(len(people)), searcher.build_templates(people))
    durations = []
    for _, track in protocol.tracks:
        start = time.process_time()
        if searcher.identify(track, rerank="forest").rerank == "forest":
            durations.append(1000 * (time.process_time() - start))
        if len(durations) == TRACK_COUNT:
            break
    return durations


def main(data_directory: Path) -> None:
    protocols = {
        "small faces": embed_small_faces(data_directory),
        "pointing04": embed_single_camera(data_directory, "pointing04"),
    }
    with threadpool_limits(1), Targets() as targets:
        for title, protocol in protocols.items():
            durations = measure_search_times(protocol)
            median, maximum = np.percentile(durations, [50, 100])
            summary = f"median {median:.0f} ms, maximum {maximum:.0f} ms, {len(durations)} tracks"
            targets.check(maximum < MAX_SEARCH_MS, f"{title}: {summary}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
