"""Camera events."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, Depends, FastAPI, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool

from facecone.errors import FaceconeError
from facecone_service.api.dependencies import (
    JPEG_RESPONSE,
    GalleryDep,
    ServicesDep,
    require_scope,
)
from facecone_service.api.middleware.auth import authenticate_request
from facecone_service.api.sse_connections import SseConnections
from facecone_service.schemas.events import Event, EventQuery
from facecone_service.schemas.paging import Page
from facecone_service.text import parse_id

_MAX_ID = 10**18
_STREAM_CONTENT = {"text/event-stream": {"schema": {"type": "string"}}}


@asynccontextmanager
async def _create_connections(app: FastAPI) -> AsyncIterator[None]:
    app.state.sse_connections = SseConnections(app.state.services.events)
    app.state.sse_connections.close_on_signals()
    yield


async def _reserve_connection(request: Request) -> AsyncIterator[SseConnections]:
    with request.app.state.sse_connections.reserve_slot():
        yield request.app.state.sse_connections


router = APIRouter(
    prefix="/events",
    tags=["events"],
    dependencies=require_scope("enroll"),
    lifespan=_create_connections,
)


@router.get("", response_class=EventSourceResponse, responses={200: {"content": _STREAM_CONTENT}})
async def stream_events(
    request: Request,
    services: ServicesDep,
    gallery: GalleryDep,
    connections: Annotated[SseConnections, Depends(_reserve_connection)],
    after: Annotated[int | None, Query(ge=0, le=_MAX_ID, description="An event's id.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=_MAX_ID)] = None,
) -> AsyncIterator[ServerSentEvent]:
    """Stream server-sent events: those after `Last-Event-ID`, or else `after`, or else from now."""

    async def is_authorized() -> bool:
        try:
            await authenticate_request(request)
            current_gallery = await run_in_threadpool(services.galleries.get_gallery, gallery.name)
        except FaceconeError:
            return False
        return current_gallery.id == gallery.id

    position = after if last_event_id is None else last_event_id
    async for event in connections.stream_events(gallery, position, is_authorized):
        yield event


@router.get("/recent")
def list_events(
    services: ServicesDep, gallery: GalleryDep, query: Annotated[EventQuery, Query()]
) -> Page[Event]:
    """List the events, by default newest first."""
    return services.events.list_events(gallery, query)


@router.get("/{event_id}")
def get_event(services: ServicesDep, gallery: GalleryDep, event_id: str) -> Event:
    return services.events.get_event(gallery, parse_id(event_id, "event"))


@router.get("/{event_id}/snapshot", **JPEG_RESPONSE)
def get_snapshot(services: ServicesDep, gallery: GalleryDep, event_id: str) -> Response:
    jpeg = services.events.get_snapshot(gallery, parse_id(event_id, "event"))
    return Response(jpeg, media_type="image/jpeg")
