"""Starts, configures and measures a `facecone serve` process."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from tests.support.api_client import ServerProcess, assert_success


def start_server(
    stack: ExitStack, person_directories: Iterable[Path], **environment: object
) -> tuple[ServerProcess, Path]:
    """Return a server with these people enrolled, and a temporary directory; `stack` owns both."""
    directory = Path(stack.enter_context(TemporaryDirectory()))
    server = ServerProcess(
        FACECONE_DATA_DIR=directory / "data", FACECONE_MODEL="sface", **environment
    )
    stack.enter_context(server)
    for person in person_directories:
        files = [("files", (path.name, path.read_bytes())) for path in sorted(person.iterdir())]
        assert_success(
            server.post("people", data={"name": person.name, "allow_duplicate": True}, files=files)
        )
    return server, directory


def add_camera(server: ServerProcess, url: str) -> str:
    """Add a camera that is named `url` and has no event cooldown, and return its id."""
    response = server.post("cameras", json={"name": url, "url": url, "cooldown": 0})
    return str(assert_success(response)["id"])


def get_cpu_seconds(server: ServerProcess) -> float:
    """Return the user and system CPU time of the server since it started."""
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])
