"""Translates problem details to CompreFace's `{message, code}`."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Send

from facecone_service.api.compreface import (
    DETECTION_PATH_PREFIX,
    PATH_PREFIX,
    VERIFICATION_PATH_PREFIX,
)
from facecone_service.api.problems import Problem, handle_error

_PATH_PREFIXES = PATH_PREFIX, DETECTION_PATH_PREFIX, VERIFICATION_PATH_PREFIX
_UNDEFINED_CODE = 0
_STATUS_AND_CODE = {
    "bad_key": (404, 10),
    "unknown_image": (404, 11),
    "unknown_face": (404, 11),
    "no_key": (400, 20),
    "not_media": (400, 21),
    "bad_request": (400, 26),
    "bad_name": (400, 26),
    "bad_vector": (400, 26),
    "wrong_width": (400, 26),
    "no_face": (400, 28),
    "ambiguous_subject": (400, 31),
    "no_subject": (400, 33),
    "no_file": (400, 34),
    "unknown_subject": (404, 42),
    "person_exists": (400, 43),
}


def is_compreface_request(request: HTTPConnection) -> bool:
    is_enabled: bool = request.app.state.services.settings.compreface
    return is_enabled and request.scope["path"].startswith(_PATH_PREFIXES)


def translate_problems(send: Send) -> Send:
    """Wrap `send` to translate any problem response, whichever layer produces it."""
    start_message: Message = {}

    async def send_translated(message: Message) -> None:
        headers = Headers(raw=message.get("headers", []))
        if start_message:
            response = _translate_body(message["body"])
            MutableHeaders(scope=start_message).update(response.headers)
            await send({**start_message, "status": response.status_code})
            await send({**message, "body": response.body})
        elif headers.get("content-type") == "application/problem+json":
            start_message.update(message)
        else:
            await send(message)

    return send_translated


async def handle_unexpected_error(request: HTTPConnection, error: Exception) -> Response:
    """Translate a 500, which is sent outside all middleware, bypassing `translate_problems`."""
    response = await handle_error(request, error)
    return _translate_body(bytes(response.body)) if is_compreface_request(request) else response


def _translate_body(body: bytes) -> Response:
    problem = Problem.model_validate_json(body)
    default_status = 400 if problem.status == 422 else problem.status
    status, code = _STATUS_AND_CODE.get(problem.code, (default_status, _UNDEFINED_CODE))
    message = "Send an API key, as x-api-key" if problem.code == "no_key" else problem.detail
    return JSONResponse({"message": message, "code": code}, status)
