"""The command serve."""

import tempfile
from typing import Annotated

from typer import Option
lazy import uvicorn

lazy from facecone_service import limits
lazy from facecone_service.api.app import create_app
lazy from facecone_service.cli.context import connect_services, suspend_garbage_collection
lazy from facecone_service.errors import ForbiddenError
lazy from facecone_service.logs import configure_logging
lazy from facecone_service.services.access import is_loopback

SHUTDOWN_TIMEOUT_SECONDS = 8
"""How long requests may run after SIGTERM. Docker sends SIGKILL after ten."""


def run_server(
    host: str = "127.0.0.1", port: Annotated[int, Option(min=0, max=65535)] = 8000
) -> None:
    """Run the service."""
    with connect_services(preload_model=True) as services:
        if not is_loopback(host) and not services.access.is_key_required():
            detail = f"Serving on {host} needs FACECONE_API_KEY, or a key from facecone keys create"
            raise ForbiddenError("no_key", detail)
        configure_logging(services.settings)
        # Uploads are spooled there, and the system's directory is often small or in memory.
        tempfile.tempdir = str(services.settings.data_dir.absolute())
        with suspend_garbage_collection():
            app = create_app(services)
        uvicorn.run(
            app,
            host=host,
            port=port,
            log_config=None,
            access_log=False,
            ws_max_size=limits.MAX_FRAME_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
