"""Gives each request an id, and records its latency in the log and the metrics."""

import logging
import re
import secrets
import time
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from facecone_service import metrics

log = logging.getLogger(__name__)
_UNLOGGED_ROUTES = {"health", "readiness", "read_metrics"}
_KNOWN_METHODS = {"GET", "POST", "PATCH", "PUT", "DELETE"}


@dataclass
class RequestLogMiddleware:
    """Logs the route's name and never the URL, whose query may contain a person's name."""

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        header = Headers(scope=scope).get("x-request-id", "")
        request_id = header if re.fullmatch(r"[\w.-]{1,64}", header, re.A) else secrets.token_hex(8)
        bind_contextvars(request_id=request_id)
        start_time, status = time.perf_counter(), 500

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-Request-Id"] = request_id
            await send(message)

        try:
            await self.app(scope, receive, send_with_id)
        finally:
            _record_request(scope, status, time.perf_counter() - start_time)


def _record_request(scope: Scope, status: int, seconds: float) -> None:
    route = getattr(scope.get("route"), "name", None) or "other"
    method = scope["method"] if scope["method"] in _KNOWN_METHODS else "other"
    metrics.REQUEST_SECONDS.labels(method, route, status).observe(seconds)
    is_routine = route in _UNLOGGED_ROUTES or scope["path"].startswith("/static/")
    if not is_routine or status != 200:
        fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
        log.info("%s %s %d", method, route, status, extra=fields)
