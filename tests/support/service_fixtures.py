"""Fixtures that configure and start the service."""

import functools
import os
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from facecone_service.db import disk_reserve
from facecone_service.db.database import open_database
from facecone_service.services import models
from facecone_service.settings import Settings
from tests.support.api_client import ServerProcess, start_client
from tests.support.memoized_model import memoize_model


@functools.cache
def _load_model_cached(*args, load_model=models.load_model, **kwargs):
    return memoize_model(load_model(*args, **kwargs))


@functools.cache
def _read_empty_store():
    """Migrate one SQLite store, so that each test does not."""
    with TemporaryDirectory() as directory:
        open_database(Settings(data_dir=directory)).close()
        return Path(directory, "facecone.db").read_bytes()


def copy_empty_store(settings):
    if not settings.database_url and not settings.data_dir.exists():
        settings.data_dir.mkdir(mode=0o700, parents=True)
        (settings.data_dir / "facecone.db").write_bytes(_read_empty_store())


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path, model_dir):
    """Isolate the FACECONE_* variables for one test. Its subprocesses inherit them."""
    for name in [name for name in os.environ if name.startswith("FACECONE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FACECONE_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("FACECONE_MODEL_DIR", str(model_dir))
    monkeypatch.setattr(disk_reserve, "RESERVE_BYTES", 1_600)
    monkeypatch.setattr(models, "load_model", _load_model_cached)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_api(stack):
    """A factory that starts the service in this process, and returns its client."""

    def start_service(**fields):
        settings = Settings(**fields)
        copy_empty_store(settings)
        return stack.enter_context(start_client(settings))

    return start_service


@pytest.fixture
def api(start_api):
    return start_api()


@pytest.fixture
def start_server(stack):
    """A factory that starts `facecone serve` with extra environment variables."""
    return lambda **variables: stack.enter_context(ServerProcess(**variables))
