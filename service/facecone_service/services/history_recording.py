"""Records a user's action in the history, in the action's own transaction."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from facecone.errors import ConflictError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.history import HistoryRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tracks import TrackRepository
from facecone_service.db.row_changes import RecordingUnitOfWork, RowChange
from facecone_service.schemas.history import HistoryAction

on_entry_recorded: ContextVar[Callable[[int], None] | None] = ContextVar(
    "on_entry_recorded", default=None
)
"""Receives the id of each new entry, so that an interface can offer to undo it."""


@dataclass
class ActionRecorder:
    """Records one action, which may take several transactions. One that changes nothing is omitted.

    `details` has the fields of `HistoryDetails`, and may grow until the first transaction ends.
    """

    store: GalleryStore
    gallery: GalleryRecord
    action: HistoryAction
    track_id: int | None = None
    details: dict[str, int | str] = field(default_factory=dict)
    entry_id: int | None = None

    def describe_action(self, **details: int | str) -> None:
        self.details |= details

    @contextmanager
    def begin_write(self) -> Iterator[GalleryUnitOfWork]:
        """Begin a transaction, whose changes to users' decisions are added to the entry."""
        with self.store.begin_write(self.gallery) as parent:
            history = HistoryRepository(parent)
            if self.entry_id and not history.find_ids(id=self.entry_id, undone=None):
                detail = f"History entry {self.entry_id} was undone or erased before it completed"
                raise ConflictError("already_undone", detail)
            yield (uow := RecordingUnitOfWork(parent))
            if changes := list(_link_tracks(parent, uow.changes)):
                self.entry_id = self.entry_id or self._insert_entry(parent)
                history.insert_changes(self.entry_id, changes, self._list_person_ids(changes))

    def _insert_entry(self, uow: GalleryUnitOfWork) -> int:
        if person_id := self.details.get("person_id"):
            [person] = PersonRepository(uow).get_names([int(person_id)]).values()
            self.describe_action(person_name=person.name)
        entry_id = HistoryRepository(uow).insert_entry(self.action, self.details, self.track_id)
        if callback := on_entry_recorded.get():
            callback(entry_id)
        return entry_id

    def _list_person_ids(self, changes: Sequence[RowChange]) -> set[int]:
        described_ids = map(self.details.get, ("person_id", "other_person_id"))
        changed_ids = {*change.get_ids("person_id") for change in changes}
        return changed_ids | set(map(int, filter(None, described_ids)))


def _link_tracks(uow: GalleryUnitOfWork, changes: Sequence[RowChange]) -> Iterator[RowChange]:
    """Give each deleted correction or face the track that it lies on, to be erased with it."""
    deletions, trajectories = [], []
    for change in changes:
        if trajectory := change.decode_trajectory():
            deletions.append(change)
            trajectories.append(trajectory)
        else:
            yield change
    track_lists = TrackRepository(uow).find_on_trajectories(trajectories)
    for change, tracks in zip(deletions, track_lists, strict=True):
        track = max(tracks, key=lambda track: track.archived, default=None)
        yield change._replace(track_id=track.id if track else None)
