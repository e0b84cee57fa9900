import json
from pathlib import Path

from tests.support.api_client import (
    assert_success,
    get_person_name,
    run_command,
    run_process,
    write_clip,
    write_people_directory,
)


def test_cli_and_running_server_share_changes(start_server, tmp_path):
    server = start_server()
    assert get_person_name(server.identify(1)) is None
    assert run_command("enroll", write_people_directory(tmp_path / "people", Ada=1)).exit_code == 0
    ada = server.identify(1)["person"]
    assert ada["name"] == "Ada"
    video = write_clip(tmp_path / "a.mp4", (1,))
    assert get_person_name(json.loads(run_command("identify", video, "--json").stdout)) == "Ada"
    assert_success(server.delete(f"people/{ada['id']}"))
    assert get_person_name(json.loads(run_command("identify", video, "--json").stdout)) is None


def test_scan_of_moved_file_updates_source_path(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_command("scan", write_clip(Path("old.mp4"), (1,)))
    assert [scan["source"] for scan in api.list_items("scans")] == [str(tmp_path / "old.mp4")]
    run_command("scan", Path("old.mp4").rename("new.mp4"))
    assert [scan["source"] for scan in api.list_items("scans")] == [str(tmp_path / "new.mp4")]


def test_scan_continues_after_invalid_file(tmp_path):
    run_command("enroll", write_people_directory(tmp_path / "people", Ada=1))
    (invalid_path := tmp_path / "bad.mp4").write_bytes(b"nothing")
    result = run_command("scan", invalid_path, write_clip(tmp_path / "good.mp4", (1,)), "--json")
    assert result.exit_code == 1
    assert len(result.stderr.splitlines()) == 1
    assert "bad.mp4" in result.stderr
    assert [get_person_name(scan["tracks"][0]) for scan in json.loads(result.stdout)] == ["Ada"]


def test_identify_reports_missing_file_in_one_line(tmp_path):
    result = run_process("identify", tmp_path / "missing.jpg")
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert "missing.jpg" in line
