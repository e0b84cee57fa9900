"""The snapshot comparison reports incompatible changes and accepts additions."""

from functools import reduce
from operator import getitem

import pytest

from .snapshots import (
    find_changes,
    find_command_changes,
    find_openapi_changes,
    load_snapshot,
    normalize_openapi,
)

REMOVED = object()
OPERATION = ("paths", "/v1/galleries/{gallery}/people", "get")
REQUEST = ("components", "schemas", "NewGallery")
RESPONSE = ("components", "schemas", "GalleryInfo")


def edit_snapshot(name, path, value):
    snapshot = load_snapshot(name)
    parent = reduce(getitem, path[:-1], snapshot)
    if value is REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return snapshot


@pytest.mark.parametrize(
    ("path", "value", "is_compatible"),
    [
        (OPERATION, REMOVED, False),
        ((*OPERATION, "operationId"), "renamed", False),
        ((*OPERATION, "parameters", "query:limit"), REMOVED, False),
        ((*OPERATION, "parameters", "query:limit", "required"), True, False),
        ((*OPERATION, "parameters", "query:new"), {"required": True}, False),
        ((*OPERATION, "requestBody"), {"required": True}, False),
        ((*REQUEST, "required", "model"), True, False),
        ((*REQUEST, "properties", "name", "pattern"), "^a$", False),
        ((*RESPONSE, "properties", "name"), REMOVED, False),
        ((*RESPONSE, "properties", "name", "type"), "integer", False),
        (("paths", "/v1/new"), {"post": {"requestBody": {"required": True}}}, True),
        ((*OPERATION, "description"), "Reworded.", True),
        ((*OPERATION, "parameters", "query:new"), {"required": False}, True),
        ((*REQUEST, "properties", "new"), {"type": "integer", "minimum": 1}, True),
        ((*RESPONSE, "properties", "new"), {"type": "string"}, True),
        ((*RESPONSE, "required", "new"), True, True),
    ],
)
def test_openapi_comparison_classifies_change(path, value, is_compatible):
    current = normalize_openapi(edit_snapshot("openapi", path, value))
    assert (find_openapi_changes(load_snapshot("openapi"), current) == []) == is_compatible


@pytest.mark.parametrize(
    ("path", "value", "is_compatible"),
    [
        (("scan",), REMOVED, False),
        (("scan", "--again"), REMOVED, False),
        (("scan", "--new"), {"required": True}, False),
        (("identify", "--top", "default"), "3", False),
        (("identify", "--top", "types"), {"str": True}, False),
        (("identify", "--rerank", "types", "forest"), REMOVED, False),
        (("identify", "--rerank", "types", "new"), True, True),
        (("scan", "--new"), {"required": False}, True),
        (("new",), {"argument 0": {"required": True}}, True),
    ],
)
def test_command_comparison_classifies_change(path, value, is_compatible):
    current = edit_snapshot("commands", path, value)
    assert (find_command_changes(load_snapshot("commands"), current) == []) == is_compatible


def test_comparison_applies_tolerance_to_floats_and_checks_array_length():
    assert find_changes({"score": 0.5}, {"score": 0.505, "new": 1}, 0.01) == []
    assert find_changes({"score": 0.5}, {"score": 0.6}, 0.01) == ["/score changed from 0.5 to 0.6"]
    assert find_changes({"items": []}, {"items": [1]}) != []
