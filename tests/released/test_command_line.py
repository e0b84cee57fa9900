from importlib.metadata import entry_points

from . import cli_surface
from .snapshots import find_changes, find_command_changes, load_snapshot


def test_console_script_is_installed():
    assert "facecone" in entry_points(group="console_scripts").names


def test_commands_and_parameters_are_compatible_with_release():
    assert find_command_changes(load_snapshot("commands"), cli_surface.collect_commands()) == []


def test_json_output_is_compatible_with_release(tmp_path, model_dir):
    schemas = cli_surface.collect_json_schemas(tmp_path, model_dir)
    assert find_changes(load_snapshot("command_json"), schemas) == []


def test_invalid_setting_is_rejected_with_its_variable_name(tmp_path):
    assert cli_surface.collect_setting_errors(tmp_path) == load_snapshot("setting_errors")
