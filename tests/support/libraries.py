"""Builds and inspects libraries."""

import json

from tests.support.api_client import run_command
from tests.support.samples import encode_jpeg, load_orl_face


def write_photo(path, person, number=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_jpeg(load_orl_face(person, number)))
    return path


def run_json_command(*arguments):
    return json.loads(run_command(*arguments, "--json").stdout)


def index_by_relative_path(files, directory):
    return {file["path"].removeprefix(f"{directory}/"): file for file in files}


def get_states(files_by_path):
    return {path: file["state"] for path, file in files_by_path.items()}
