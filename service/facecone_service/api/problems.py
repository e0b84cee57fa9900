"""The one mapping from errors to HTTP responses: RFC 9457 problem details."""

import errno
import logging
import traceback
from collections.abc import Mapping
from dataclasses import asdict
from http import HTTPStatus

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response

from facecone import errors
from facecone_service.errors import (
    DiskFullError,
    DuplicateCameraError,
    DuplicateFaceError,
    ForbiddenError,
    UnauthorizedError,
)
from facecone_service.services.model_download import ModelDownloadingError
from facecone_service.text import make_printable

log = logging.getLogger(__name__)


class RequestTimeoutError(errors.InvalidInputError):
    """The client stopped sending its request body."""


_STATUS_BY_ERROR: dict[type, int] = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    errors.NotFoundError: 404,
    RequestTimeoutError: 408,
    errors.ConflictError: 409,
    errors.InputTooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.OverloadedError: 429,
    errors.UnavailableError: 503,
    DiskFullError: 507,
}
_HEADERS_BY_STATUS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
}
_FORM_LIMIT_MESSAGES = ("Too many fields", "Part exceeded", "Field exceeded")


class Problem(BaseModel):
    title: str
    status: int
    code: str
    detail: str


def install_error_handlers(app: FastAPI) -> None:
    for kind in (errors.FaceconeError, HTTPException, RequestValidationError, OSError, Exception):
        app.add_exception_handler(kind, handle_error)


async def handle_error(_: HTTPConnection, error: Exception) -> Response:
    response = build_problem_response(error)
    if response.status_code == 500:
        log.error("A request failed", exc_info=error)
    elif response.status_code > 500 and not isinstance(error, ModelDownloadingError):
        log.warning("A request was answered with %d: %s", response.status_code, error)
    # An error and its frames form a reference cycle, which would keep a rejected body in memory.
    cause: BaseException | None = error
    while cause:
        traceback.clear_frames(cause.__traceback__)
        cause = cause.__cause__
    return response


def build_problem_response(error: BaseException) -> Response:
    match error:
        case HTTPException(__cause__=errors.FaceconeError() | OSError() as cause):
            return build_problem_response(cause)  # raised while the body was being read
        case ModelDownloadingError():
            headers, download = {"Retry-After": "5"}, asdict(error.progress)
            return _build_response(503, error.code, error.detail, headers, download=download)
        case DuplicateCameraError():
            camera = {"id": error.camera_id, "name": error.name}
            return _build_response(409, error.code, error.detail, camera=camera)
        case DuplicateFaceError():
            person = {"id": error.person_id, "name": error.name}
            return _build_response(409, error.code, error.detail, person=person)
        case errors.FaceconeError():
            status = next(filter(None, map(_STATUS_BY_ERROR.get, type(error).__mro__)))
            return _build_response(status, error.code, error.detail, _HEADERS_BY_STATUS.get(status))
        case RequestValidationError():
            return _build_validation_response(error)
        case HTTPException(detail=detail) if detail.startswith("Too many files"):
            return _build_response(413, "too_many_files", detail)
        case HTTPException(detail=detail) if detail.startswith(_FORM_LIMIT_MESSAGES):
            return _build_response(413, "too_large", detail)
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return _build_response(error.status_code, code, error.detail, error.headers)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EFBIG):
            return _build_response(507, "disk_full", "The server's disk is full")
    return _build_response(500, "internal_error", "Internal error: see the server's log")


def _build_validation_response(error: RequestValidationError) -> Response:
    """List the first invalid values in `detail`, and by `field` and `message` in `errors`."""
    field_errors = [
        {
            "field": make_printable(".".join(map(str, item["loc"]))),
            "message": make_printable(item["msg"].removeprefix("Value error, ")),
        }
        for item in error.errors()[:3]
    ]
    detail = "; ".join("{field}: {message}".format_map(item) for item in field_errors)
    return _build_response(422, "bad_request", detail, errors=field_errors)


def _build_response(
    status: int, code: str, detail: str, headers: Mapping[str, str] | None = None, **fields: object
) -> Response:
    title, detail = HTTPStatus(status).phrase, make_printable(detail)
    body = Problem(title=title, status=status, code=code, detail=detail).model_dump()
    return JSONResponse(body | fields, status, headers, "application/problem+json")
