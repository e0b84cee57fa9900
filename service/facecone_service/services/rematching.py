"""Units of work in which the stored matches reflect every change to the gallery's people."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import batched

from facecone_service.db.database import split_write_batches
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.galleries import get_revisions, update_gallery
from facecone_service.db.repositories.matches import MatchRepository
from facecone_service.db.repositories.track_embeddings import TrackEmbeddingRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.serialization import read_person_faces
from facecone_service.services.matching import MATCH_BATCH_SIZE, match_tracks

MAX_CHANGED_PEOPLE = 5_000
"""Above this, matching every track is faster than finding the affected ones."""
SETTLED_GALLERY_SIZE = 64
"""Below this many people, a generic calibration's threshold falls as the gallery grows."""


@dataclass(frozen=True)
class ArchiveStore:
    """Begins units of work as `GalleryStore` does, after rematching the stale tracks."""

    store: GalleryStore
    locks: defaultdict[int, threading.RLock] = field(
        default_factory=lambda: defaultdict(threading.RLock)
    )
    """By gallery id. Concurrent readers wait for one rematch, instead of each repeating it."""

    @contextmanager
    def begin_read(self, gallery: GalleryRecord) -> Iterator[GalleryUnitOfWork]:
        self.rematch_tracks(gallery)
        with self.store.begin_read(gallery) as uow:
            yield uow

    @contextmanager
    def begin_write(self, gallery: GalleryRecord) -> Iterator[GalleryUnitOfWork]:
        self.rematch_tracks(gallery)
        with self.store.begin_write(gallery) as uow:
            matched_revision, revision = get_revisions(uow)
            if matched_revision != revision:  # people changed during the wait for the lock
                match_tracks(uow, _find_stale_tracks(uow, matched_revision, revision))
                update_gallery(uow, matched_revision=revision)
            yield uow

    def rematch_tracks(self, gallery: GalleryRecord) -> None:
        """Rematch the tracks that changes to people may affect, one batch per transaction."""
        with self.locks[gallery.id]:
            self._rematch_tracks(gallery)

    def _rematch_tracks(self, gallery: GalleryRecord) -> None:
        with self.store.begin_read(gallery) as uow:
            matched_revision, revision = get_revisions(uow)
            if matched_revision == revision:
                return
            track_ids = _find_stale_tracks(uow, matched_revision, revision)
        for batch in split_write_batches(track_ids, MATCH_BATCH_SIZE):
            with self.store.begin_write(gallery) as uow:
                match_tracks(uow, batch)
        with self.store.begin_write(gallery) as uow:
            if get_revisions(uow)[0] == matched_revision:
                update_gallery(uow, matched_revision=revision)


def _find_stale_tracks(uow: GalleryUnitOfWork, after: int, until: int) -> Sequence[int]:
    """Return the tracks that the people changed in revisions (after, until] could win or lose."""
    person_ids = uow.index.read_changes(uow, after, until)
    if person_ids is None or len(person_ids) > MAX_CHANGED_PEOPLE:
        return TrackRepository(uow).find_ids(ended=True)
    searcher = uow.create_pipeline().searcher
    min_old_size = max(len(searcher) - len(person_ids), 0)
    has_doubled = min_old_size.bit_length() < len(searcher).bit_length()
    if uow.index.calibration.is_generic and has_doubled and min_old_size < SETTLED_GALLERY_SIZE:
        return TrackRepository(uow).find_ids(ended=True)
    matches = MatchRepository(uow)
    track_ids = {
        *matches.find_track_ids("claim", person_ids),
        *matches.find_track_ids("favourite", person_ids),
        *matches.find_ambiguous_track_ids(),  # a changed person may have been the runner-up
    }
    face_sets = read_person_faces(uow, person_ids)
    for ids, embeddings in TrackEmbeddingRepository(uow).read_batches() if face_sets else ():
        for people in batched(face_sets.values(), 100):
            rate = uow.gallery.false_name_rate
            track_ids.update(ids[searcher.find_affected_probes(embeddings, people, rate)].tolist())
    return sorted({*matches.filter_unconfirmed(track_ids), *matches.find_stale_track_ids()})
