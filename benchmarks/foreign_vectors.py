"""Error rates in a gallery of vectors alone, whose threshold knows nothing of their model.

python -m benchmarks.foreign_vectors DATA_DIRECTORY
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks import protocols
from benchmarks.embedding import embed_protocol
from benchmarks.targets import Targets
from facecone.arrays import Matrix
from facecone.search import DEFAULT_FALSE_NAME_RATE, Calibration, Searcher, parse_vectors
from tests.support.foreign_vectors import draw_people

GALLERY_SIZES = 5, 10, 30, 100, 1000
PROBE_COUNT = 3000
"""Impostor probes for each gallery size, spread over several galleries."""
ALIASES = {"Noer_Muis", "Jon_Gruden", "Prince_Felipe", "Talisa_Bratt", "Nan_Wang"}
"""LFW also has them as Noer_Moeis, John_Gruden, Felipe_De_Borbon, Talisa_Soto and Wang_Nan."""


def embed_people(data_directory: Path) -> list[Matrix]:
    """Return `buffalo_s`'s embeddings of up to four photos of each person in LFW."""
    people = [
        protocols.PersonImages(name, photos[:4])
        for name, photos in protocols.list_people(data_directory / "lfw")
        if name not in protocols.LFW_DUPLICATES
    ]
    protocol = embed_protocol(protocols.ImageProtocol("lfw-photos", [], people), "buffalo_s")
    return [faces.vectors for name, faces in protocol.tracks if name not in ALIASES]


def count_decisions(people: list[Matrix], gallery_size: int) -> Counter[str]:
    """Enroll all but each person's last vector, which is the probe. Impostors send all theirs."""
    rng, counts, width = np.random.default_rng(0), Counter[str](), people[0].shape[1]
    gallery_count = 3 if gallery_size > 100 else 30
    for _ in range(gallery_count):
        shuffled = [people[index] for index in rng.permutation(len(people))]
        enrolled, impostors = shuffled[:gallery_size], shuffled[gallery_size:]
        face_sets = [parse_vectors(rows[: max(len(rows) - 1, 1)], width) for rows in enrolled]
        searcher = Searcher.from_people(Calibration.create_foreign(width), face_sets)
        for rows in impostors[: PROBE_COUNT // gallery_count]:
            counts["impostors"] += 1
            counts["false"] += searcher.identify(parse_vectors(rows, width)).status == "known"
        for person_id, rows in enumerate(enrolled[: PROBE_COUNT // gallery_count // 5]):
            if len(rows) > 1:
                decision = searcher.identify(parse_vectors(rows[-1:], width))
                counts["mated"] += 1
                counts["named"] += decision.person == person_id
                counts["unknown"] += decision.status == "unknown"
    return counts


def main(data_directory: Path) -> None:
    datasets = {
        "w600k_mbf, 512": embed_people(data_directory),
        "anisotropic, 257": draw_people(2000, 257),
        "anisotropic with a common mean, 128": draw_people(2000, 128, offset=2.5),
        "anisotropic, 16": draw_people(2000, 16),
    }
    with Targets() as targets:
        for title, people in datasets.items():
            for size in GALLERY_SIZES:
                counts = count_decisions(people, size)
                targets.check(
                    counts["false"] <= DEFAULT_FALSE_NAME_RATE * counts["impostors"],
                    f"{title}, {size} people: {counts['false']} of {counts['impostors']} impostors "
                    f"named; of {counts['mated']} mated probes, {counts['named']} named and "
                    f"{counts['unknown']} unknown",
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
