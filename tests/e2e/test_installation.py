"""Installation with make, from a wheel and from git, and the default worker count."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.api_client import write_people_directory

ROOT = next(path for path in Path(__file__).parents if (path / "pyproject.toml").exists())


def run_checked(*arguments, **options):
    result = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def bin_directory(tmp_path_factory):
    """The bin directory of an empty virtual environment outside the checkout."""
    if not os.environ.get("CI"):
        pytest.skip("installs every dependency from the package index; set CI=true to run it")
    directory = tmp_path_factory.mktemp("environment")
    venv.create(directory, with_pip=True)
    yield directory / "bin"
    shutil.rmtree(directory)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_enrolls_and_identifies(source, bin_directory, model_dir, tmp_path):
    environment_variables = {
        name: value for name, value in os.environ.items() if name != "PYTHONPATH"
    }
    environment_variables |= {
        "FACECONE_MODEL_DIR": str(model_dir),
        "FACECONE_DATA_DIR": str(tmp_path / "data"),
    }

    def run_installed(program, *arguments):
        return run_checked(
            bin_directory / program, *arguments, cwd=tmp_path, env=environment_variables
        )

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run_installed("pip", "wheel", "--no-deps", ROOT)
        [requirement] = tmp_path.glob("facecone-*.whl")
    run_installed("pip", "uninstall", "--yes", "facecone")
    run_installed(
        "pip", "install", "--no-compile", "-c", ROOT / "requirements/pins.txt", requirement
    )
    run_installed("python", "-c", "import redis")
    run_installed("facecone", "enroll", write_people_directory(tmp_path / "people", Ada=1, Bo=2))
    match = json.loads(run_installed("facecone", "identify", "people/Bo/2-1.jpg", "--json"))
    assert (match["person"]["name"], match["model"]) == ("Bo", "sface")


def test_make_reports_old_interpreter_in_one_line(tmp_path):
    (tmp_path / "requirements").mkdir()
    for name in ("Makefile", "pyproject.toml", "requirements/pins.txt"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / ".python-version").write_text("3.99\n")
    arguments = ["make", "--no-print-directory", "run", f"PYTHON={sys.executable}"]
    environment_variables = {"PATH": os.environ["PATH"]}
    result = subprocess.run(
        arguments, cwd=tmp_path, env=environment_variables, capture_output=True, text=True
    )
    [line] = result.stderr.splitlines()
    assert "needs Python 3.99 or later" in line
    assert result.returncode != 0
    assert not (tmp_path / ".venv").exists()


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_worker_count_follows_cpu_affinity():
    script = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
        "from facecone_service.workers.batch_scan import CPU_COUNT; print(CPU_COUNT)"
    )
    assert run_checked(sys.executable, "-c", script) == "1\n"
