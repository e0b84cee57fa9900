"""Checks the manual against the code: its examples, links, names and generated pages.

`sh` and `python` blocks are run. `console` blocks install or deploy, and are not run.
"""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs.generate_references import PAGE_RENDERERS, REFERENCE_DIRECTORY
from facecone_service.settings import Settings
from tests.support.api_client import find_free_port, run_command, write_clip, write_people_directory
from tests.support.samples import encode_jpeg, load_orl_face
from tests.support.servers import find_program

ROOT = Path(__file__).parents[2]
MANUAL_PAGES = sorted((ROOT / "docs").rglob("*.md"))
SITE_ONLY_PAGES = {ROOT / "docs" / name for name in ("index.md", "changelog.md", "contributing.md")}
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *MANUAL_PAGES]
SOURCE_ROOTS = [ROOT, ROOT / "core/facecone", ROOT / "service/facecone_service"]
SHELL_PRELUDE = """set -euo pipefail
curl() {
    if [[ $1 == -N ]]; then  # a stream succeeds if it is still open at the timeout (status 28)
        command curl --fail --max-time 1 "$@" || [[ $? == 28 ]]
    else
        command curl --fail-with-body "$@"
    fi
}
"""


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


def extract_examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.M | re.S)


def extract_local_links(page):
    """Return each relative link's target file and anchor."""
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def extract_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text().lower(), re.M)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def find_mentions(pattern):
    """Return the distinct matches of `pattern` in all pages. There must be at least one."""
    mentions = {match for page in PAGES for match in re.findall(pattern, page.read_text())}
    assert mentions, pattern
    return sorted(mentions)


@pytest.fixture
def example_directory(tmp_path):
    """A directory with the files that the examples read."""
    write_people_directory(tmp_path / "people", Ada=1, Bo=2)
    (tmp_path / "ada.jpg").write_bytes(encode_jpeg(load_orl_face(1, 1)))
    write_clip(tmp_path / "party.mp4", (1,), (7,))
    (tmp_path / "archive").mkdir()
    shutil.copy(tmp_path / "party.mp4", tmp_path / "archive")
    write_people_directory(tmp_path / "footage", Ada=1, Bo=2, Cy=3)
    return tmp_path


@pytest.mark.parametrize("page", list(filter(extract_examples, PAGES)), ids=get_page_id)
def test_page_examples_succeed_in_order(page, example_directory, start_server, request):
    find_program("curl")
    examples = extract_examples(page)
    all_code = "".join(code for _, code in examples)
    if page.stem == "export":
        run_command("enroll", example_directory / "people")
        run_command("scan", example_directory / "party.mp4")
    addresses = {r"\w+\.example\b": f"127.0.0.1:{find_free_port()}"}
    if "localhost:8000" in all_code:
        addresses["localhost:8000"] = f"127.0.0.1:{start_server().port}"
    if "postgresql://" in all_code:
        addresses[r"postgresql://\S+"] = request.getfixturevalue("postgres_url")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in examples:
        for pattern, address in addresses.items():
            code = re.sub(pattern, address, code)
        assert set(re.findall(r"://(?:\S*@)?([\w.]+)", code)) <= {"127.0.0.1"}
        commands = {
            "sh": ["bash", "-c", SHELL_PRELUDE + code],
            "python": [sys.executable, "-c", code],
        }
        result = subprocess.run(
            commands[language],
            cwd=example_directory,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{code}\n{result.stdout}{result.stderr}"


def test_links_resolve_to_existing_files_and_anchors():
    for page in PAGES:
        for target, anchor in extract_local_links(page):
            assert target.exists(), (page, target)
            assert not anchor or anchor in extract_anchors(target), (page, anchor)


def test_readme_links_to_every_manual_page():
    linked_pages = {target for target, _ in extract_local_links(ROOT / "README.md")}
    assert set(MANUAL_PAGES) - SITE_ONLY_PAGES <= linked_pages


@pytest.mark.parametrize("file_name", PAGE_RENDERERS)
def test_generated_page_matches_code(file_name):
    expected_text = PAGE_RENDERERS[file_name]()
    assert (REFERENCE_DIRECTORY / file_name).read_text() == expected_text, "run `make docs`"


def test_settings_page_describes_every_setting():
    page_text = (REFERENCE_DIRECTORY / "settings.md").read_text()
    listed_names = re.findall(r"^\| `FACECONE_(\w+)`", page_text, re.M)
    assert sorted(map(str.lower, listed_names)) == sorted(Settings.model_fields)
    assert all(field.description for field in Settings.model_fields.values())


def test_mentioned_python_names_resolve():
    for dotted_name in find_mentions(r"(?<![\w./])facecone(?:_service)?(?:\.\w+)+"):
        pkgutil.resolve_name(dotted_name)


def test_mentioned_classes_exist():
    source_files = [*ROOT.glob("core/**/*.py"), *ROOT.glob("service/**/*.py")]
    identifiers = {word for file in source_files for word in re.findall(r"\w+", file.read_text())}
    class_names = find_mentions(r"`((?:[A-Z]+[a-z]+){2,})[`(]")
    assert set(class_names) - identifiers <= {"IndexFlatIP"}  # FAISS's, in the benchmarks


def test_mentioned_benchmark_scripts_exist():
    for module_name in find_mentions(r"(?:-m |`)benchmarks\.(\w+)"):
        assert (ROOT / "benchmarks" / f"{module_name}.py").is_file(), module_name


def test_mentioned_source_paths_exist():
    data_directories = {"clips/", "frmdb/", "mugshots/", "cctv/", "cfp/", "frontal/", "profile/"}
    paths = find_mentions(r"(?<=[` ])((?:[a-z_]+/)*\w+\.py\b|(?<=`)(?:[a-z_]+/)+(?=`))")
    for path in set(paths) - data_directories:
        assert any((root / path).exists() for root in SOURCE_ROOTS), path
