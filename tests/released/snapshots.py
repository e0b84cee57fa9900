"""Loads snapshots and compares them with current values. Additions are compatible."""

import json
import lzma
import re
from pathlib import Path

DATA_DIRECTORY = Path(__file__).parent / "data"
INPUT_CONSTRAINT = re.compile(
    r"/(required(/[^/]+)?|enum|const|pattern|(min|max)(imum|Length|Items)|exclusiveM..imum)$"
)


def read_compressed(name):
    return lzma.decompress((DATA_DIRECTORY / f"{name}.xz").read_bytes())


def load_snapshot(name):
    return json.loads((DATA_DIRECTORY / f"{name}.json").read_text("utf-8"))


def to_key_set(values):
    """Represent a set as a dict, so that order is ignored and additions are compatible."""
    return dict.fromkeys(sorted(map(str, values)), True)


def infer_schema(value):
    """Replace each JSON scalar with its type name, and each array with its first item's schema."""
    if isinstance(value, dict):
        return {key: infer_schema(item) for key, item in value.items()}
    if isinstance(value, list):
        return [infer_schema(item) for item in value[:1]]
    return {str: "string", bool: "boolean", int: "number", float: "number"}.get(type(value), "null")


def flatten(value, path=""):
    """Map the path of each node in a JSON value to its scalar, or to a container description."""
    if isinstance(value, dict):
        nodes, children = {path: "<object>"}, value.items()
    elif isinstance(value, list):
        nodes, children = {path: f"<array of {len(value)}>"}, enumerate(value)
    else:
        return {path: value}
    for key, child in children:
        nodes |= flatten(child, f"{path}/{key}")
    return nodes


def find_changes(released, current, tolerance=0.0):
    """List the nodes of `released` that `current` lacks or changes; `tolerance` is for floats."""
    current_nodes, changes = flatten(current), []
    for path, expected in flatten(released).items():
        if path not in current_nodes:
            changes.append(f"{path} was removed")
            continue
        actual = current_nodes[path]
        are_floats = isinstance(expected, float) and isinstance(actual, float)
        if not (abs(expected - actual) <= tolerance if are_floats else expected == actual):
            changes.append(f"{path} changed from {expected!r} to {actual!r}")
    return changes


def normalize_openapi(value):
    """Drop the prose from an OpenAPI document, and key its unordered arrays."""
    if isinstance(value, list):
        return [normalize_openapi(item) for item in value]
    if not isinstance(value, dict):
        return value
    normalized = {}
    for key, item in value.items():
        if key in ("description", "summary", "title") and isinstance(item, str):
            continue
        if key in ("enum", "required") and isinstance(item, list):
            item = to_key_set(item)
        elif key == "parameters" and isinstance(item, list):
            item = {f"{parameter['in']}:{parameter['name']}": parameter for parameter in item}
        normalized[key] = normalize_openapi(item)
    return normalized


def find_input_constraints(document, operations):
    """Return the paths of the constraints on the inputs of `operations`, (URL, method) pairs."""
    pending_nodes, input_nodes = {}, {}
    for url, method in operations:
        operation = document["paths"].get(url, {}).get(method, {})
        for key in ("parameters", "requestBody"):
            pending_nodes |= flatten(operation.get(key, {}), f"/paths/{url}/{method}/{key}")
    while pending_nodes:
        path, value = pending_nodes.popitem()
        input_nodes[path] = value
        if path.endswith("/$ref") and value[1:] not in input_nodes:
            schema = document["components"]["schemas"][value.rpartition("/")[2]]
            pending_nodes |= flatten(schema, value[1:])
    constraints = {path for path, value in input_nodes.items() if value is not False}
    return set(filter(INPUT_CONSTRAINT.search, constraints))


def find_openapi_changes(released, current):
    """List what `current` removes or changes, and the inputs that it newly requires or restricts.

    Both documents are results of `normalize_openapi`.
    """
    operations = [(url, method) for url, methods in released["paths"].items() for method in methods]
    released_nodes = flatten(released)
    added = find_input_constraints(current, operations) - find_input_constraints(
        released, operations
    )
    # A constraint inside a new optional input does not affect an existing client.
    restrictions = [
        f"{path} was added"
        for path in sorted(added)
        if INPUT_CONSTRAINT.sub("", path) in released_nodes
        or re.search(r"/(requestBody|parameters/[^/]+)/required$", path)
    ]
    return find_changes(released, current) + restrictions


def find_command_changes(released, current):
    """List the commands and parameters that `current` removes, changes or newly requires."""
    return find_changes(released, current) + [
        f"/{command}/{name} was added as required"
        for command, parameters in released.items()
        for name, parameter in current.get(command, {}).items()
        if name not in parameters and parameter["required"]
    ]
