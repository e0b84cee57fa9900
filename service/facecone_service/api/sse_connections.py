"""The streams of server-sent events that this process has open."""

import asyncio
import signal
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial

from anyio.to_thread import run_sync
from fastapi.sse import ServerSentEvent

from facecone.errors import OverloadedError
from facecone_service import limits
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.services.events import EventCursor, EventService

POLL_INTERVAL_SECONDS = 0.05
AUTH_INTERVAL_SECONDS = 2.0
"""How often a stream's key is checked again. Each check is followed by a keep-alive."""


class SseConnections:
    def __init__(self, events: EventService) -> None:
        self._events = events
        self._is_closing, self._stream_count = False, 0
        self._latest_ids: dict[int, int] = {}
        self._poll_times: dict[int, float] = {}

    def close_on_signals(self) -> None:
        """End the streams on SIGINT and SIGTERM: uvicorn awaits them before it shuts down."""
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(next_handler := signal.getsignal(number)):
                    signal.signal(number, partial(self._handle_signal, next_handler))

    @contextmanager
    def reserve_slot(self) -> Iterator[None]:
        if self._stream_count >= limits.MAX_EVENT_STREAMS:
            detail = f"{limits.MAX_EVENT_STREAMS} event streams are open already"
            raise OverloadedError("too_many_listeners", detail)
        self._stream_count += 1
        try:
            yield
        finally:
            self._stream_count -= 1

    async def stream_events(
        self,
        gallery: GalleryRecord,
        position: int | None,
        is_authorized: Callable[[], Awaitable[bool]],
    ) -> AsyncIterator[ServerSentEvent]:
        """Yield the events after the id `position`, or from now, while the caller is authorized."""
        if position is None:
            position = await run_sync(self._events.get_latest_id, gallery)
        cursor, auth_time = EventCursor(self._events.store, gallery, position), time.monotonic()
        # With an initial id, a client that is disconnected before any event misses none.
        yield ServerSentEvent(id=str(position), retry=1000)
        while not self._is_closing:
            if time.monotonic() - auth_time > AUTH_INTERVAL_SECONDS:
                if not await is_authorized():
                    return
                auth_time = time.monotonic()
                yield ServerSentEvent(comment="keep-alive")
            has_events = await self._poll_latest_id(gallery) > cursor.position
            events = await run_sync(list, cursor.read_camera_events()) if has_events else []
            for event in events:
                # ASCII, because some clients treat U+2028 as a line break.
                data = event.model_dump_json(ensure_ascii=True)
                yield ServerSentEvent(id=event.id, raw_data=data)
            if not events:
                await asyncio.sleep(POLL_INTERVAL_SECONDS)

    async def _poll_latest_id(self, gallery: GalleryRecord) -> int:
        """Return the gallery's latest event id. Its streams share one query per interval."""
        if time.monotonic() - self._poll_times.get(gallery.id, 0) >= POLL_INTERVAL_SECONDS:
            self._poll_times[gallery.id] = time.monotonic()
            self._latest_ids[gallery.id] = await run_sync(self._events.get_latest_id, gallery)
        return self._latest_ids.get(gallery.id, 0)

    def _handle_signal(self, next_handler: Callable[..., object], *arguments: object) -> None:
        self._is_closing = True
        next_handler(*arguments)
