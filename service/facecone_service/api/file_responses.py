"""Responses that serve a photo or a video, with range requests."""

from typing import Any

from starlette.responses import FileResponse

from facecone_service.services.renders import ServedFile

_CONTENT: dict[str, Any] = {"video/*": {}, "image/*": {}, "application/octet-stream": {}}
FILE_RESPONSE: dict[str, Any] = {
    "response_class": FileResponse,
    "responses": {
        200: {"content": _CONTENT},
        206: {"content": _CONTENT, "description": "The bytes that the header Range asks for"},
        416: {"description": "The range is outside the file"},
    },
}
"""The route options of an endpoint that returns `build_file_response`."""


def build_file_response(file: ServedFile) -> FileResponse:
    """Serve an attachment, which `<video>` and `<img>` load but a browser never opens as a page."""
    return FileResponse(file.path, media_type=file.media_type, filename=file.name)
