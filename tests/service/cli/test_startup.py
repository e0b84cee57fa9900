import subprocess
import sys

import pytest

from facecone_service.services import models
from facecone_service.settings import Settings
from tests.support.api_client import run_command, write_people_directory

IDENTIFY_SCRIPT = """
import sys
from facecone_service.cli import app
app(["identify", *sys.argv[1:]], standalone_mode=False)
print(*(name for name, module in sys.modules.items() if module))
"""


def test_identify_imports_no_library_that_it_does_not_use(api, tmp_path):
    directory = write_people_directory(tmp_path / "people", Ada=1)
    assert run_command("enroll", directory).exit_code == 0
    command = [sys.executable, "-c", IDENTIFY_SCRIPT, *(directory / "Ada").iterdir()]
    name, *_, modules = subprocess.check_output(command, text=True).splitlines()
    assert name == "Ada"
    unused_libraries = """alembic av faiss fastapi imagecodecs joblib prometheus_client rawpy redis
        scipy sklearn sqlalchemy.dialects.postgresql tifffile"""
    assert set(modules.split()) & set(unused_libraries.split()) == set()


def preload_model(**settings):
    """Return the model loader after its preload, and the files that it asked to download."""
    downloaded_files = []
    loader = models.ModelLoader(Settings(**settings), downloaded_files.append)
    switch_interval = sys.getswitchinterval()
    loader.start_preload().join()
    assert sys.getswitchinterval() == pytest.approx(switch_interval, rel=0.01)
    return loader, downloaded_files


def test_preloaded_model_is_not_loaded_again(model_dir, monkeypatch):
    loader, _ = preload_model(model_dir=model_dir, model="auto")
    monkeypatch.delattr(models, "load_model")
    assert loader.load_model("sface").card.name == "sface"


def test_preload_downloads_nothing(hub):
    _, downloaded_files = preload_model(model_dir=None, model="sface")
    assert (downloaded_files, hub.requests) == ([], [])
