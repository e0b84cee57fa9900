"""Rejects a query parameter that FastAPI would ignore, as a typo would otherwise drop a filter."""

from collections import Counter
from typing import get_origin

from fastapi import params
from fastapi.dependencies.utils import get_flat_params
from starlette.requests import HTTPConnection

from facecone.errors import InvalidInputError


async def validate_query(request: HTTPConnection) -> None:
    """Raise `bad_request` for an unknown parameter, a repeated scalar or an empty id, under /v1."""
    if not request.query_params or not request.scope["path"].startswith("/v1/"):
        return
    fields = get_flat_params(request.scope["route"].dependant)
    types = {
        field.alias: field.field_info.annotation
        for field in fields
        if _is_query_field(field.field_info)
    }
    for name, count in Counter(name for name, _ in request.query_params.multi_items()).items():
        if name not in types:
            cause = f"is unknown; this route takes {', '.join(types) or 'none'}"
        elif count > 1 and get_origin(types[name]) is not list:
            cause = f"is given {count} times, but takes one value"
        elif name.endswith("_id") and not request.query_params[name]:
            cause = "is empty"
        else:
            continue
        raise InvalidInputError("bad_request", f"The query parameter {name[:80]!r} {cause}")


def _is_query_field(info: object) -> bool:
    """The fields of a query model are plain Pydantic fields."""
    return isinstance(info, params.Query) or not isinstance(info, params.Param)
