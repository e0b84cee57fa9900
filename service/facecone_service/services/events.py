"""Reads camera and scan events."""

from collections.abc import Iterator
from dataclasses import dataclass

from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.event_search import EventSearchRepository
from facecone_service.db.repositories.events import EventRepository
from facecone_service.schemas.events import CameraEvent, Event, EventQuery, ScanEvent
from facecone_service.schemas.paging import Page
from facecone_service.services.rematching import ArchiveStore


@dataclass(frozen=True)
class EventService:
    store: GalleryStore
    archive: ArchiveStore

    def list_events(self, gallery: GalleryRecord, query: EventQuery) -> Page[Event]:
        """List the cameras' events that match `query`."""
        with self.archive.begin_read(gallery) as uow:
            return EventSearchRepository(uow).read_page(query)

    def get_event(self, gallery: GalleryRecord, event_id: int) -> Event:
        with self.archive.begin_read(gallery) as uow:
            return EventSearchRepository(uow).get_event(event_id)

    def get_latest_id(self, gallery: GalleryRecord) -> int:
        with self.store.begin_read(gallery) as uow:
            return EventRepository(uow).get_latest_id()

    def get_snapshot(self, gallery: GalleryRecord, event_id: int) -> bytes:
        with self.store.begin_read(gallery) as uow:
            return EventRepository(uow).get_snapshot(event_id)


@dataclass
class EventCursor:
    """A reader's position in a gallery's events: the id of the last event that it has handled."""

    store: GalleryStore
    gallery: GalleryRecord
    position: int

    def read_events(self, limit: int = 100) -> Iterator[CameraEvent | ScanEvent]:
        """Yield the next events, oldest first. The position passes each one after it is handled."""
        with self.store.begin_read(self.gallery) as uow:
            events = EventRepository(uow).list_later_events(self.position, limit)
        for event in events:
            yield event
            self.position = int(event.id)

    def read_camera_events(self) -> Iterator[CameraEvent]:
        """Like `read_events`, but the position passes scan events without yielding them."""
        return (event for event in self.read_events() if isinstance(event, CameraEvent))
