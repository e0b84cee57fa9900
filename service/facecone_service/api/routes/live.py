"""Live identification over a WebSocket."""

import asyncio
import time
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from starlette.concurrency import run_in_threadpool

from facecone.errors import FaceconeError, InvalidInputError, OverloadedError
from facecone_service import limits
from facecone_service.api.dependencies import GalleryDep, ServicesDep
from facecone_service.api.middleware.auth import authenticate_request
from facecone_service.schemas.events import LiveReply
lazy from facecone_service.services.live_session import LiveSession

router = APIRouter()
AUTH_INTERVAL_SECONDS = 2.0
FINISH_MESSAGE = "finish"
_open_socket_ids: set[int] = set()

type _Message = tuple[int, bytes | str]
"""A message's index, and its content: an image if it is binary."""


class LatestFrameBuffer:
    """Holds one pending frame. A newer frame replaces it, so a slow server never falls behind."""

    def __init__(self) -> None:
        self._queue: asyncio.Queue[_Message | None] = asyncio.Queue(1)

    async def receive_frames(self, socket: WebSocket) -> None:
        frame_index = 0
        while (message := await socket.receive())["type"] == "websocket.receive":
            self._put_frame((frame_index, message.get("text") or message.get("bytes") or b""))
            frame_index += 1
        self._put_frame(None)

    async def get_frame(self) -> _Message | None:
        """Return the next message, or None once the client has disconnected."""
        return await self._queue.get()

    def _put_frame(self, frame: _Message | None) -> None:
        if self._queue.full():
            self._queue.get_nowait()
        self._queue.put_nowait(frame)


@router.websocket("/live", name="live")
async def identify_live(socket: WebSocket, services: ServicesDep, gallery: GalleryDep) -> None:
    """Receive JPEG frames, and answer each with the tracks in it."""
    if len(_open_socket_ids) >= limits.MAX_WEBSOCKETS:
        raise OverloadedError("overloaded", f"{limits.MAX_WEBSOCKETS} WebSockets are open already")
    _open_socket_ids.add(id(socket))
    try:
        session = await run_in_threadpool(LiveSession, services.store, services.models, gallery)
        await socket.accept()
        with suppress(WebSocketDisconnect):
            await _process_frames(socket, session)
    finally:
        _open_socket_ids.discard(id(socket))


async def _process_frames(socket: WebSocket, session: LiveSession) -> None:
    buffer, auth_time = LatestFrameBuffer(), time.monotonic()
    receiver = asyncio.create_task(buffer.receive_frames(socket))
    try:
        while frame := await buffer.get_frame():
            if time.monotonic() - auth_time > AUTH_INTERVAL_SECONDS:
                await authenticate_request(socket)
                auth_time = time.monotonic()
            try:
                result = await run_in_threadpool(_process_message, session, *frame)
                await socket.send_text(result.model_dump_json())
            except InvalidInputError as error:
                body = {"frame": frame[0], "code": error.code, "detail": error.detail}
                await socket.send_json(body)
    except FaceconeError as error:
        await socket.close(status.WS_1008_POLICY_VIOLATION, error.code)
    finally:
        receiver.cancel()


def _process_message(session: LiveSession, index: int, content: bytes | str) -> LiveReply:
    if content == FINISH_MESSAGE:
        return session.finish_tracks(index)
    return session.process_frame(index, content if isinstance(content, bytes) else b"")
