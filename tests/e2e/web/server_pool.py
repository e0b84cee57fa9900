"""Reuses one server process across browser tests, since starting one takes seconds."""

import os
from contextlib import ExitStack, closing

from facecone_service.db.repositories import galleries
from facecone_service.services.container import Services
from facecone_service.settings import Settings
from tests.support.api_client import ServerProcess, assert_success


class ServerPool(ExitStack):
    """Holds one server, which is replaced if it has exited, needs a key or has other settings."""

    def __init__(self, tmp_path_factory):
        super().__init__()
        self._tmp_path_factory = tmp_path_factory
        self._server = self._variables = None

    def acquire_server(self):
        """Return a server with the current FACECONE_* variables, and an empty default gallery."""
        variables = {
            name: value
            for name, value in os.environ.items()
            if name.startswith("FACECONE_") and name != "FACECONE_DATA_DIR"
        }
        if variables == self._variables and self._is_reusable():
            self._reset_galleries()
        else:
            self.close()
            data_directory = self._tmp_path_factory.mktemp("server") / "data"
            self._server = self.enter_context(ServerProcess(FACECONE_DATA_DIR=data_directory))
            self._variables = variables
        return self._server

    def _is_reusable(self):
        is_running = self._server.process.poll() is None
        return is_running and self._server.get("/readyz").json().get("needs_key") is False

    def _reset_galleries(self):
        """Delete every gallery in the store, as the API refuses to delete the default one."""
        settings = Settings(data_dir=self._server.environment["FACECONE_DATA_DIR"])
        with closing(Services(settings)) as services:
            for gallery in services.galleries.list_galleries():
                with services.store.begin_write(gallery) as uow:
                    galleries.delete_gallery(uow)
        assert_success(self._server.post("/v1/galleries", json={"name": "default"}))
