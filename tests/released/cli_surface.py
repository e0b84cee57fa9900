"""Collects the commands, `--json` schemas and settings of the command line."""

import json
import re

import numpy as np

from .processes import build_environment, map_concurrently, run_command
from .snapshots import infer_schema, read_compressed
from .stores import create_vectors
from .synthetic_faces import write_labeled_dataset, write_video

COMMANDS = (
    *("serve", "enroll", "identify", "scan", "export", "reindex", "calibrate", "evaluate"),
    *("import", "backup", "restore", "worker", "keys create", "keys list", "keys revoke"),
)
INVALID_SETTINGS = {
    "precision": "f8",
    "max_upload_mb": "0",
    "max_requests": "0",
    "cache_seconds": "0",
    "retention_days": "0",
    "log_format": "xml",
}


def parse_help(help_text):
    """Map each option's name and each positional argument's index to its type and default."""
    parameters = {}
    for section in re.findall(r"^(?:Arguments|Options):\n((?: .*\n)+)", help_text, re.M):
        for index, entry in enumerate(re.split(r"\n  (?=\S)", section.strip())):
            declaration, text = re.split(r"\s{2,}", entry)[0], " ".join(entry.split())
            value_type = re.search(r"<(.+)>", declaration)
            default = re.search(r"\[default: ([^;\]]+)", text)
            parameter = {
                "types": dict.fromkeys(value_type[1].split("|") if value_type else ["flag"], True),
                "default": default and default[1],
                "required": "required]" in text,
            }
            for name in re.findall(r"--[\w-]+", declaration) or [f"argument {index}"]:
                parameters[name] = parameter
    return parameters


def collect_commands():
    def describe_command(command):
        return parse_help(run_command(build_environment(), *command.split(), "--help").stdout)

    return dict(zip(COMMANDS, map_concurrently(describe_command, COMMANDS), strict=True))


def collect_json_schemas(directory, model_directory):
    """Run each command that prints JSON on the released store, in the default data directory."""
    (directory / "facecone").mkdir()
    (directory / "facecone" / "facecone.db").write_bytes(read_compressed("store.sqlite"))
    environment = build_environment(model_dir=model_directory) | {"XDG_DATA_HOME": str(directory)}
    dataset = write_labeled_dataset(directory / "dataset", 3)
    vectors = create_vectors()[:2]
    np.savez(directory / "people.npz", names=["Ada", ""], vectors=vectors, external_ids=["1", "2"])

    def run_json_command(arguments):
        exit_code = 1 if arguments[0] == "import" else 0  # the empty name is rejected
        result = run_command(environment, *arguments, exit_code=exit_code)
        return arguments[0], infer_schema(json.loads(result.stdout))

    commands = [
        ["evaluate", dataset, "--method", "msm", "--json"],
        ["enroll", write_labeled_dataset(directory / "people", 1), "--gallery", "new", "--json"],
        ["identify", dataset / "Person 0" / "1.jpg", "--json"],
        ["scan", write_video(directory / "video.avi", 2), "--json"],
        ["import", directory / "people.npz", "--gallery", "vectors", "--json"],
        ["keys", "list", "--json"],
        ["export", "--format", "json"],
    ]
    return dict(map_concurrently(run_json_command, commands))


def collect_setting_errors(directory):
    """Map each of `INVALID_SETTINGS` to the variables that its error message names."""

    def find_named_variables(name):
        environment = build_environment(data_dir=directory, **{name: INVALID_SETTINGS[name]})
        result = run_command(environment, "backup", directory / "backup", exit_code=1)
        return name, sorted(set(re.findall(r"FACECONE_\w+", result.stderr)))

    return dict(map_concurrently(find_named_variables, INVALID_SETTINGS))
