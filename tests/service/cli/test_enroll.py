import json

from tests.support.api_client import (
    assert_success,
    run_command,
    write_people_directory,
)
from tests.support.samples import encode_jpeg, load_orl_face


def test_enroll_reads_nested_directories_and_skips_system_files(tmp_path):
    directory = write_people_directory(tmp_path / "people", **{"Zoe\u0308 [b]/2019/summer": 1})
    (directory / "李雷.JPG").write_bytes(encode_jpeg(load_orl_face(2, 1)))
    (directory / "empty").mkdir()
    for name in (".DS_Store", "._李雷.JPG", "Thumbs.db", "notes.txt", "Zoe\u0308 [b]/Thumbs.db"):
        (directory / name).write_bytes(b"not media")
    result = run_command("enroll", directory, "--json")
    assert (result.exit_code, result.stderr) == (0, "")
    enrolled = {person["name"]: person["face_count"] for person in json.loads(result.stdout)}
    assert enrolled == {"Zoë [b]": 5, "李雷": 1}


def test_repeated_enroll_adds_only_new_files(tmp_path):
    run_command("enroll", directory := write_people_directory(tmp_path / "people", Ada=1))
    (directory / "Ada" / "new.jpg").write_bytes(encode_jpeg(load_orl_face(1, 6)))
    enrolled = json.loads(
        run_command("enroll", write_people_directory(directory, Bo=2), "--json").stdout
    )
    assert {person["name"]: person["face_count"] for person in enrolled} == {"Ada": 6, "Bo": 5}


def test_repeated_enroll_preserves_renames_deletions_and_merges(api, tmp_path):
    directory = write_people_directory(tmp_path / "people", Ada=1, Bo=2, Cy=3)
    run_command("enroll", directory)
    paths = {person["name"]: f"people/{person['id']}" for person in api.list_items("people")}
    assert_success(api.patch(paths["Ada"], json={"name": "Ada Lovelace"}))
    assert_success(
        api.delete(f"{paths['Cy']}/faces/{api.list_items(paths['Cy'] + '/faces')[0]['id']}")
    )
    assert_success(api.post(f"{paths['Bo']}/merge", json={"other_id": paths["Cy"].split("/")[1]}))
    expected_people = api.list_items("people")
    assert run_command("enroll", directory).exit_code == 0
    assert api.list_items("people") == expected_people
