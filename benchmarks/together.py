"""The latency of a two-person query over 1,000,000 tracks, through a real server on SQLite.

python -m benchmarks.together

There are 18,000 scans and one camera. Each is a series of 10-second shots with two overlapping
tracks, so the expected result is the shots that have both people. Every page is checked against it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert

from benchmarks.server import get_cpu_seconds
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from benchmarks.timing import measure_seconds
from facecone.arrays import FaceSet
from facecone_service.db import tables
from tests.support.api_client import ServerProcess, assert_success

SCAN_COUNT, SHOTS_PER_SCAN, CAMERA_SHOT_COUNT, PERSON_COUNT = 18_000, 25, 50_000, 2_000
SCAN_SHOT_COUNT = SCAN_COUNT * SHOTS_PER_SCAN
SHOT_COUNT = SCAN_SHOT_COUNT + CAMERA_SHOT_COUNT
HOST, COHOST, SUBSTITUTE, GUEST, PARTNER, GUARD, CLERK, FIRST_EXTRA = range(1, 9)
QUERIES = {
    "two frequent people, often together": (HOST, COHOST),
    "two frequent people in the same files, never together": (HOST, SUBSTITUTE),
    "a frequent and a rare person": (HOST, GUEST),
    "two rare people": (GUEST, PARTNER),
    "two frequent people on one camera": (GUARD, CLERK),
}
MAX_SECONDS, PAGE_SIZE, REPEAT_COUNT = 0.2, 100, 9


def sample_people() -> NDArray[np.int64]:
    """Return the person ids of each shot's two tracks, with shape (SHOT_COUNT, 2)."""
    rng = np.random.default_rng(0)
    people = rng.integers(FIRST_EXTRA, PERSON_COUNT + 1, (SHOT_COUNT, 2))
    shots, camera_shots = people[:SCAN_SHOT_COUNT], people[SCAN_SHOT_COUNT:]
    shots[rng.random(len(shots)) < 0.11, 0] = HOST
    shots[rng.random(len(shots)) < 0.07, 1] = COHOST
    shots[(rng.random(len(shots)) < 0.075) & (shots[:, 0] != HOST), 0] = SUBSTITUTE
    guest_shots = rng.choice(len(shots), 40, replace=False)
    shots[guest_shots[:20]], shots[guest_shots[20:]] = (HOST, GUEST), (PARTNER, GUEST)
    camera_shots[rng.random(camera_shots.shape[0]) < 0.4, 0] = GUARD
    camera_shots[rng.random(camera_shots.shape[0]) < 0.4, 1] = CLERK
    return people


def locate_shot(shot: int) -> tuple[int | None, float]:
    """Return a shot's scan id, which is None on the camera, and its start."""
    if shot >= SCAN_SHOT_COUNT:
        return None, 1_700_000_000.0 + 10 * shot
    return shot // SHOTS_PER_SCAN + 1, 10.0 * (shot % SHOTS_PER_SCAN)


def insert_archive(gallery: TemporaryGallery, people: NDArray[np.int64]) -> None:
    """Insert tracks and matches of realistic size. Each track has one face, without a crop."""
    vectors = np.random.default_rng(0).normal(size=(PERSON_COUNT, 1, 128)).astype(np.float32)
    gallery.import_people(
        {
            f"Person {index}": FaceSet(row, np.ones(1, np.float32))
            for index, row in enumerate(vectors)
        }
    )
    gallery.services.archive.rematch_tracks(gallery.record)
    owner = {"gallery_id": gallery.record.id}
    with gallery.services.store.begin_write(gallery.record) as uow:
        uow.execute(
            insert(tables.cameras).values(name="Door", url="", options={"enabled": False}, **owner)
        )
        uow.execute(
            insert(tables.scans).values(created=0, width=1, height=1, state="done", **owner),
            [
                {"source": f"{index}.mp4", "source_hash": f"{index:064}"}
                for index in range(SCAN_COUNT)
            ],
        )
    for indices in np.split(np.arange(people.size), 20):
        scan_ids, shot_starts = zip(*map(locate_shot, (indices // 2).tolist()), strict=True)
        starts, ends = np.add.outer([0, 5], np.add(shot_starts, indices % 2)).tolist()
        ids, person_ids, count = (indices + 1).tolist(), people.flat[indices].tolist(), len(indices)
        constants = {"recorded": 0, "archived": True, "ended": True, "boxes": bytes(500), **owner}
        outcome = {
            "decision": "{}".ljust(400),
            "status": "known",
            "reason": "match",
            "to_group": False,
        }
        with gallery.services.store.begin_write(gallery.record) as uow:
            uow.insert_columns(
                tables.tracks,
                id=ids,
                scan_id=scan_ids,
                camera_id=[None if scan_id else 1 for scan_id in scan_ids],
                source_hash=[f"{(scan_id or 0) - 1:064}" for scan_id in scan_ids],
                start=starts,
                end=ends,
                **{name: [value] * count for name, value in constants.items()},
            )
            uow.insert_columns(
                tables.matches,
                track_id=ids,
                person_id=person_ids,
                span_source=[scan_id or -1 for scan_id in scan_ids],
                span_start=[round(1000 * start) for start in starts],
                span_end=[round(1000 * end) for end in ends],
                **{name: [value] * count for name, value in outcome.items()},
            )
            uow.insert_columns(tables.faces, track_id=ids, quality=[1.0] * count)


def read_pages(server: ServerProcess, pair: tuple[int, int]) -> Iterator[tuple[str, list[object]]]:
    """Yield each page's URL, and the scan id, start and end of its items."""
    url = first_url = f"appearances?all={pair[0]}&all={pair[1]}&limit={PAGE_SIZE}"
    while url:
        page = assert_success(server.get(url))
        yield url, [(item["scan_id"], item["start"], item["end"]) for item in page["items"]]
        url = page["next"] and f"{first_url}&after={page['next']}"


def measure_query(server: ServerProcess, url: str) -> tuple[float, float]:
    """Return the median latency and the server's mean CPU time, in seconds."""
    start_cpu = get_cpu_seconds(server)
    latencies = [measure_seconds(server.get, url) for _ in range(REPEAT_COUNT)]
    return float(np.median(latencies)), (get_cpu_seconds(server) - start_cpu) / REPEAT_COUNT


def main() -> None:
    people = sample_people()
    with open_temporary_gallery() as gallery, Targets() as targets:
        seconds = measure_seconds(insert_archive, gallery, people)
        print(f"Inserted {people.size:,} tracks in {seconds:.0f} s")
        data_directory = gallery.services.settings.data_dir
        with ServerProcess(FACECONE_DATA_DIR=data_directory, FACECONE_MODEL="sface") as server:
            for name, pair in QUERIES.items():
                shots = np.flatnonzero(np.isin(people, pair).all(axis=1)).tolist()
                expected = [
                    (scan_id and str(scan_id), start + 1, start + 5)
                    for scan_id, start in map(locate_shot, shots)
                ]
                urls, pages = zip(*read_pages(server, pair), strict=True)
                counts = " and ".join(f"{np.sum(people == person):,}" for person in pair)
                summary = f"{name} ({counts} tracks): {len(expected):,} ranges, as expected"
                targets.check([*page for page in pages] == expected, summary)
                for index in sorted({0, len(urls) * 9 // 10}):
                    latency, cpu_time = measure_query(server, urls[index])
                    summary = (
                        f"  page {index + 1}: {latency * 1e3:.0f} ms, CPU {cpu_time * 1e3:.0f} ms"
                    )
                    targets.check(latency < MAX_SECONDS, summary)


if __name__ == "__main__":
    main()
