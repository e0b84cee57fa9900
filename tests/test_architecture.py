"""Naming rules for the source tree. import-linter checks the layers."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE_PATHS = [
    path.relative_to(ROOT) for name in ("core", "service") for path in (ROOT / name).rglob("*.py")
]
PUBLIC_DUPLICATES = {"Match", "Track"}
"""Each is both a documented Python name and an OpenAPI schema name."""
GENERIC_MODULE_NAMES = {"common", "helpers", "utils"}


def test_class_names_are_unique():
    paths_by_name = defaultdict(list)
    for path in SOURCE_PATHS:
        for node in ast.walk(ast.parse((ROOT / path).read_bytes())):
            if isinstance(node, ast.ClassDef):
                paths_by_name[node.name].append(path)
    duplicates = {name: paths for name, paths in paths_by_name.items() if len(paths) > 1}
    for name in PUBLIC_DUPLICATES:
        assert [path.parts[0] for path in duplicates.pop(name)] == ["core", "service"], name
    assert duplicates == {}


def test_no_module_or_package_has_generic_name():
    assert SOURCE_PATHS
    paths = [path for path in SOURCE_PATHS if GENERIC_MODULE_NAMES & {*path.parts, path.stem}]
    assert paths == []
