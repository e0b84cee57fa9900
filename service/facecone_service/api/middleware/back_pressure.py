"""Rejects requests with a body while too many are active, or memory is exhausted."""

from collections import Counter

from starlette.types import ASGIApp, Receive, Scope, Send

from facecone.errors import OverloadedError
from facecone.media.memory_budget import translate_memory_errors
from facecone_service import metrics
from facecone_service.api.problems import build_problem_response


class BackPressureMiddleware:
    """Scan uploads are counted separately, so that clients who wait for a scan block no others."""

    def __init__(self, app: ASGIApp, max_requests: int) -> None:
        self._app, self._max_requests = app, max_requests
        self._active_counts: Counter[bool] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in ("POST", "PATCH", "PUT"):
            await self._app(scope, receive, send)
            return
        is_scan = scope["path"].endswith("/scans")
        if self._active_counts[is_scan] >= self._max_requests:
            error = OverloadedError("overloaded", f"{self._max_requests} requests are active")
            await build_problem_response(error)(scope, receive, send)
            return
        self._active_counts[is_scan] += 1
        try:
            with metrics.REQUESTS_IN_FLIGHT.track_inprogress(), translate_memory_errors():
                await self._app(scope, receive, send)
        except OverloadedError as error:
            await build_problem_response(error)(scope, receive, send)
        finally:
            self._active_counts[is_scan] -= 1
