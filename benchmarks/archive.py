"""The time to enroll a person into an archive of 100,000 tracks, and to add a scan to it.

python -m benchmarks.archive DATA_DIRECTORY

The tracks belong to 5,000 synthetic people, sampled from a Gaussian fitted to real embeddings, with
a long-tailed frequency. Crops are left empty, because no timed operation reads them.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sqlalchemy import insert, select

from benchmarks.embedding import embed_small_faces
from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from benchmarks.timing import measure_seconds
from facecone.arrays import Matrix
from facecone_service.db.serialization import encode_boxes, encode_floats
from facecone_service.db.tables import faces, members, scans, tracks
from facecone_service.schemas.tracks import TrackFilter, TrackQuery
from facecone_service.services.clustering import update_groups
from facecone_service.services.import_batches import ImportItem
from facecone_service.services.matching import match_tracks

SCAN_COUNT, TRACKS_PER_SCAN, PERSON_COUNT, FACES_PER_TRACK = 200, 500, 5_000, 4


class SyntheticPopulation:
    def __init__(self, data_directory: Path) -> None:
        real_people = embed_small_faces(data_directory).people.values()
        embeddings = np.stack([person.vectors[0] for person in real_people])
        self._rng = np.random.default_rng(0)
        self._mean = embeddings.mean(axis=0)
        self._cholesky_factor = np.linalg.cholesky(np.cov(embeddings.T)).T
        self._identities = self._sample_offsets(PERSON_COUNT)
        self._frequencies = 1 / (np.arange(PERSON_COUNT) + 10)

    def sample_person(self) -> int:
        return int(self._rng.choice(PERSON_COUNT, p=self._frequencies / self._frequencies.sum()))

    def sample_faces(self, person: int) -> Matrix:
        """Two faces of one person have a cosine similarity of about 0.65, as in LFW."""
        noise = self._sample_offsets(FACES_PER_TRACK)
        return self._mean + 0.8 * self._identities[person] + 0.6 * noise

    def _sample_offsets(self, count: int) -> Matrix:
        return self._rng.normal(size=(count, len(self._cholesky_factor))) @ self._cholesky_factor


def insert_scan(
    gallery: TemporaryGallery,
    population: SyntheticPopulation,
    index: int,
    people: Sequence[int] = (),
) -> None:
    """Insert a scan with one track for each of `people`, who are sampled by default."""
    people = people or [population.sample_person() for _ in range(TRACKS_PER_SCAN)]
    source_columns = {"gallery_id": gallery.record.id, "source_hash": str(index)}
    scan_columns = {"source": str(index), "created": 0, "width": 9, "height": 9, "state": "done"}
    with gallery.services.store.begin_write(gallery.record) as uow:
        scan_id = uow.scalar(
            insert(scans).values(source_columns | scan_columns).returning(scans.c.id)
        )
        track_columns = source_columns | {
            "scan_id": scan_id,
            "recorded": 0,
            "archived": True,
            "ended": True,
        }
        track_rows = [
            track_columns
            | {"start": start, "end": start + 0.5, "boxes": encode_boxes([start, 0, 0, 9, 9])}
            for start in range(len(people))
        ]
        track_ids = uow.scalars(insert(tracks).returning(tracks.c.id), track_rows).all()
        face_rows = [
            {"track_id": track_id, "embedding": encode_floats(embedding), "quality": 0.8}
            for track_id, person in zip(track_ids, people, strict=True)
            for embedding in population.sample_faces(person)
        ]
        uow.execute(insert(faces), face_rows)
        match_tracks(uow, track_ids)


def enroll_and_rematch(
    gallery: TemporaryGallery, population: SyntheticPopulation, person: int
) -> None:
    item = ImportItem(0, str(person), population.sample_faces(person))
    gallery.services.imports.import_items(gallery.record, [item])
    gallery.services.archive.rematch_tracks(gallery.record)


def read_group_ids(gallery: TemporaryGallery) -> dict[int, int]:
    """Return the group id of each track id."""
    with gallery.services.store.begin_read(gallery.record) as uow:
        return dict(uow.execute(select(members.c.track_id, members.c.group_id)).all())


def main(data_directory: Path) -> None:
    population = SyntheticPopulation(data_directory)
    with open_temporary_gallery() as gallery, Targets() as targets:
        services, record = gallery.services, gallery.record
        for index in range(SCAN_COUNT):
            insert_scan(gallery, population, index)
        seconds = measure_seconds(update_groups, services.store, record)
        print(f"grouping {SCAN_COUNT * TRACKS_PER_SCAN:,} tracks at once: {seconds:.1f} s")
        for person in (0, 100, 1_000):
            seconds = measure_seconds(enroll_and_rematch, gallery, population, person)
            filters = TrackFilter(
                person_id=str(services.people.find_person_id(record, str(person)))
            )
            track_count = services.screen_time.compute_screen_time(record, filters).items[0].tracks
            targets.check(seconds < 2, f"naming a person in {track_count} tracks: {seconds:.2f} s")
        old_group_ids = read_group_ids(gallery)
        insert_scan(gallery, population, SCAN_COUNT)
        seconds = measure_seconds(update_groups, services.store, record)
        new_group_ids = read_group_ids(gallery)
        moved_count = sum(
            new_group_ids[track_id] != group_id for track_id, group_id in old_group_ids.items()
        )
        summary = (
            f"grouping one more scan: {seconds:.2f} s; {moved_count} older tracks changed group"
        )
        targets.check(moved_count < TRACKS_PER_SCAN, summary)
        seconds = measure_seconds(services.tracks.list_tracks, record, TrackQuery())
        print(f"a page of tracks: {seconds:.3f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
