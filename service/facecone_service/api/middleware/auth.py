"""Authenticates a request before its body is read, and adds security headers to the response."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facecone.errors import FaceconeError
from facecone_service.api.compreface.errors import is_compreface_request, translate_problems
from facecone_service.api.pages import PAGE_PATHS, build_not_found_page, is_unknown_page_request
from facecone_service.api.problems import build_problem_response
from facecone_service.db.repositories.audit import current_actor
from facecone_service.errors import ForbiddenError
from facecone_service.schemas.access import Caller
from facecone_service.services.access import AccessService, is_loopback

SESSION_COOKIE = "facecone_key"
_PUBLIC_PATHS = {*PAGE_PATHS, "/docs", "/openapi.json", "/healthz", "/readyz"}
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "media-src 'self' blob:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass
class AuthMiddleware:
    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        request, send = HTTPConnection(scope), _add_security_headers(send)
        if is_compreface_request(request):
            send = translate_problems(send)
        if not is_public_path(scope["path"]) and is_unknown_page_request(request):
            await build_not_found_page()(scope, receive, send)
            return
        try:
            if not is_public_path(scope["path"]):
                _check_origin(request)
                request.state.caller = caller = await authenticate_request(request)
                current_actor.set(caller.actor)
        except FaceconeError as error:
            await build_problem_response(error)(scope, receive, send)
        else:
            await self.app(scope, receive, send)


async def authenticate_request(request: HTTPConnection) -> Caller:
    access: AccessService = request.app.state.services.access
    secret = get_secret(request)
    if is_compreface_request(request):
        secret = request.headers.get("x-api-key", secret)
    return await run_in_threadpool(access.authenticate_caller, secret, _is_local(request))


def is_public_path(path: str) -> bool:
    return path in _PUBLIC_PATHS or path.startswith("/static/")


def get_secret(request: HTTPConnection) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else request.cookies.get(SESSION_COOKIE)


def _is_local(request: HTTPConnection) -> bool:
    """Check the Host header as well as the client address, to defeat DNS rebinding."""
    try:
        host = urlsplit(f"//{request.headers.get('host', '')}").hostname
    except ValueError:
        return False
    return is_loopback(host) and is_loopback(request.client and request.client.host)


def _check_origin(request: HTTPConnection) -> None:
    origin = request.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != request.headers.get("host"):
        raise ForbiddenError("foreign_origin", f"Origin {origin[:80]!r} differs from Host")


def _add_security_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _SECURITY_HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return send_with_headers
