"""Tells a client which history entry its request recorded."""

from typing import Any

from fastapi import Depends, Response

from facecone_service.services.history_recording import on_entry_recorded

HISTORY_HEADER = "Facecone-History-Id"


def declare_undoable(status_code: int = 200) -> dict[str, Any]:
    """Return the route options of an endpoint whose action can be undone."""
    header = {
        "description": "The id for POST /history/{entry_id}/undo. Absent if nothing changed.",
        "schema": {"type": "string"},
    }
    return {
        "status_code": status_code,
        "dependencies": [Depends(_report_entry_id)],
        "responses": {status_code: {"headers": {HISTORY_HEADER: header}}},
    }


async def _report_entry_id(response: Response) -> None:
    """Run in the request's task, whose context the endpoint's thread copies."""
    on_entry_recorded.set(lambda entry_id: response.headers.update({HISTORY_HEADER: str(entry_id)}))
