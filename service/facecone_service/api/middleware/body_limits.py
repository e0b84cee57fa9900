"""Limits a request body's size, transfer rate and memory use."""

import asyncio
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.formparsers import MultiPartParser
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facecone.errors import InputTooLargeError
from facecone_service import limits
from facecone_service.api.problems import RequestTimeoutError, build_problem_response

SCAN_SUFFIXES = "/scans", "/original"
FORM_SUFFIXES = (
    "/people",
    "/faces",
    "/identify",
    "/verify",
    "/search",
    "/recognize",
    "/detect",
    "/embed",
    "/compare",
    *SCAN_SUFFIXES,
)
"""The routes that spool a form to disk. Any other route reads its body into memory."""
_BYTES_PER_PARSED_VALUE = 64


class BodyLimitMiddleware:
    def __init__(self, app: ASGIApp, max_upload_mb: int) -> None:
        self._app, self._max_upload_bytes = app, max_upload_mb * 1_000_000
        self._large_body_slots = asyncio.Semaphore(limits.MAX_LARGE_BODIES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        meter = self._create_meter(scope["path"], headers.get("content-type", ""))
        if int(headers.get("content-length", 0)) > meter.max_bytes:
            await build_problem_response(meter.make_size_error())(scope, receive, send)
            return
        async with AsyncExitStack() as stack:
            await self._app(scope, _BodyReader(receive, meter, self._large_body_slots, stack), send)

    def _create_meter(self, path: str, content_type: str) -> _BodyMeter:
        if not (content_type.startswith("multipart/") and path.endswith(FORM_SUFFIXES)):
            return _BodyMeter(limits.MAX_JSON_BYTES, is_form=False)
        if path.endswith(SCAN_SUFFIXES):
            return _BodyMeter(self._max_upload_bytes, is_form=True)
        return _BodyMeter(min(self._max_upload_bytes, limits.MAX_FORM_BYTES), is_form=True)


@dataclass
class _BodyMeter:
    """Measures a body without parsing it: parsed JSON can take twenty times its text's size."""

    max_bytes: int
    is_form: bool
    byte_count: int = 0
    file_count: int = 0
    value_count: int = 0

    def add_chunk(self, chunk: bytes) -> None:
        self.byte_count += len(chunk)
        if self.is_form:
            self.file_count += chunk.count(b"filename=")
        else:
            self.value_count += len(chunk) - len(chunk.translate(None, b",[{"))
        if self.byte_count > self.max_bytes:
            raise self.make_size_error()
        if self.value_count > limits.MAX_JSON_VALUES:
            detail = f"The request has more than {limits.MAX_JSON_VALUES:,} values"
            raise InputTooLargeError("too_large", detail)

    def estimate_memory_bytes(self) -> int:
        if self.is_form:
            return min(self.byte_count, self.file_count * MultiPartParser.spool_max_size)
        return self.byte_count + self.value_count * _BYTES_PER_PARSED_VALUE

    def make_size_error(self) -> InputTooLargeError:
        detail = f"The request is over the limit of {self.max_bytes // 10**6} MB"
        return InputTooLargeError("too_large", detail)


class _BodyReader:
    """Wraps `receive`. A large body holds one of `slots` until `stack` is closed."""

    def __init__(
        self, receive: Receive, meter: _BodyMeter, slots: asyncio.Semaphore, stack: AsyncExitStack
    ) -> None:
        self._receive, self._meter, self._slots, self._stack = receive, meter, slots, stack
        self._timeout = limits.BODY_TIMEOUT_SECONDS
        self._is_complete = self._has_slot = False

    async def __call__(self) -> Message:
        if self._is_complete:
            return await self._receive()
        message = await self._receive_with_timeout()
        self._is_complete = not message.get("more_body")
        self._meter.add_chunk(message.get("body", b""))
        if self._meter.estimate_memory_bytes() > limits.MAX_SMALL_BODY_BYTES and not self._has_slot:
            await self._stack.enter_async_context(self._slots)
            self._has_slot = True
        return message

    async def _receive_with_timeout(self) -> Message:
        """Waiting shortens the timeout and received bytes extend it, so a slow body expires."""
        start_time = time.monotonic()
        try:
            async with asyncio.timeout(self._timeout):
                message = await self._receive()
        except TimeoutError:
            detail = f"The request body arrived at under {limits.MIN_BODY_BYTES_PER_SECOND} bytes/s"
            raise RequestTimeoutError("stalled", detail) from None
        extension = len(message.get("body", b"")) / limits.MIN_BODY_BYTES_PER_SECOND
        remaining_seconds = self._timeout - (time.monotonic() - start_time)
        self._timeout = min(remaining_seconds + extension, limits.BODY_TIMEOUT_SECONDS)
        return message
