"""An archivist's workflow on the command line: groups, people, tracks and queries."""

import json
from datetime import datetime

import pytest
from pydantic import ValidationError
from sqlalchemy import update
from typer.testing import CliRunner

from facecone.errors import FaceconeError
from facecone_service import cli, limits
from facecone_service.db import tables
from facecone_service.schemas.tracks import SourceFilter
from tests.support.api_client import get_person_name, run_command
from tests.support.samples import encode_jpeg, load_orl_face
from tests.support.store_access import execute_statement

MARKUP_NAME = "[bold]Ada[/bold] :smile: " + "Lovelace " * 12 + "King"


def read_json(*arguments):
    result = run_command(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def answer_prompt(answer, *arguments):
    return CliRunner().invoke(cli.app, arguments, input=answer, catch_exceptions=False).exit_code


def get_error_code(*arguments):
    with pytest.raises(FaceconeError) as error:
        run_command(*arguments)
    return error.value.code


def write_photo(directory, person, number):
    path = directory / f"{person}-{number}.jpg"
    path.write_bytes(encode_jpeg(load_orl_face(person, number)))
    return path


def test_groups_are_reviewed_named_and_queried(api, three_shot_video, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGE_SIZE", 2)
    api.scan(three_shot_video)
    execute_statement(api, update(tables.scans).values(source="\x1b[2JFilm.mp4"))
    crops = tmp_path / "crops"
    ada_group, *other_groups = read_json("groups", "list", "--crops", crops)
    assert [group["size"] for group in (ada_group, *other_groups)] == [2, 1, 1]
    crop = crops / f"group-{ada_group['id']}-face-{ada_group['face_ids'][0]}.jpg"
    assert crop.read_bytes() == api.get(f"faces/{ada_group['face_ids'][0]}").content
    assert len(read_json("groups", "list", "--crops", crops, "--limit", 1)) == 1
    crop.write_text("edited")
    assert get_error_code("groups", "list", "--crops", crops) == "file_exists"
    assert crop.read_text() == "edited"

    track_id = read_json("groups", "show", ada_group["id"])["tracks"][0]["id"]
    split_id = read_json("groups", "split", ada_group["id"], track_id)["id"]
    assert read_json("groups", "merge", split_id, "--into", ada_group["id"])["size"] == 2
    run_command("groups", "ignore", ada_group["id"])
    assert [group["id"] for group in read_json("groups", "list", "--ignored")] == [ada_group["id"]]
    assert not read_json("groups", "unignore", ada_group["id"])["ignored"]
    ada = read_json("groups", "name", ada_group["id"], MARKUP_NAME)
    best_track = read_json("search", write_photo(tmp_path, 7, 1), "--limit", 1)[0]["track"]
    assert get_error_code("groups", "name", best_track["group_id"], "99") == "unknown_person"
    run_command("groups", "name", best_track["group_id"], "Cy")

    [together] = read_json("appearances", "--all", ada["id"], "--all", "Cy")
    assert (round(together["start"]), round(together["end"])) == (4, 6)
    for command in ("appearances", "screen-time", "people list", "tracks list"):
        text = run_command(*command.split()).stdout
        assert (MARKUP_NAME in text, "\x1b" in text) == (True, False), command

    local_time = datetime.fromisoformat("2019-12-31T20:00:00-08:00")
    values = {"captured": local_time.timestamp(), "capture_offset": -8 * 3600}
    execute_statement(api, update(tables.scans).values(values))
    for command in ("appearances", "screen-time", "tracks list"):
        assert read_json(*command.split(), "--captured-until", "2019")
        assert not read_json(*command.split(), "--captured-since", "2020")
        assert read_json(*command.split(), "--captured-since", "2020-01-01T00:00:00Z")


def test_people_and_tracks_are_corrected_and_erased(api, three_shot_video, tmp_path):
    api.scan(three_shot_video)
    bo_id = api.enroll("Bo", 2)["id"]
    ada_id = read_json("people", "add", "Adda", write_photo(tmp_path, 1, 1))["id"]
    assert read_json("people", "rename", "Adda", "Ada")["name"] == "Ada"
    assert read_json("people", "add-faces", "Ada", write_photo(tmp_path, 1, 2))["face_count"] == 2
    first_face, second_face = read_json("people", "show", f"id:{ada_id}")["faces"]
    assert answer_prompt("y\n", "people", "remove-face", "Ada", first_face["id"]) == 0
    assert read_json("people", "show", "Ada")["faces"] == [second_face]
    with pytest.raises(FaceconeError, match="did you mean 'Ada'"):
        run_command("people", "show", "ada")

    [track] = read_json("tracks", "list", "--person", "Bo")
    assert get_error_code("tracks", "reject", track["id"], "99") == "unknown_track"
    assert read_json("tracks", "show", track["id"])["person"]["name"] == "Bo"
    for arguments, expected_name in [
        (["reject"], None),
        (["confirm", "--person", "Ada"], "Ada"),
        (["clear"], "Bo"),
    ]:
        assert get_person_name(*read_json("tracks", *arguments, track["id"])) == expected_name

    twin_id = api.enroll("Bo", 3, external_id="twin")["id"]
    with pytest.raises(FaceconeError, match=rf"\({bo_id}, {twin_id}\)"):
        run_command("people", "show", "Bo")
    merge = "people", "merge", twin_id, "--into", bo_id
    erase_person = "people", "erase", bo_id, "--tracks", "keep"
    erase_track = "tracks", "erase", track["id"]
    assert get_error_code("people", "erase", bo_id, "--yes") == "person_has_tracks"
    for command in (merge, erase_person, erase_track):
        assert (answer_prompt("n\n", *command), answer_prompt("", *command)) == (1, 1)
    assert (len(api.list_items("people")), len(api.list_items("tracks"))) == (3, 4)
    for command in (merge, erase_person, erase_track):
        assert run_command(*command, "--yes").exit_code == 0
    assert (len(api.list_items("people")), len(api.list_items("tracks"))) == (1, 3)


@pytest.mark.parametrize(
    ("text", "first_day", "last_day"),
    [
        ("2019", "2019-01-01", "2019-12-31"),
        ("2020-02", "2020-02-01", "2020-02-29"),
        ("2019-06-30", "2019-06-30", "2019-06-30"),
    ],
)
def test_plain_date_covers_its_whole_period(text, first_day, last_day):
    filters = SourceFilter(captured_since=text, captured_until=text)
    assert filters.captured_since.isoformat() == f"{first_day}T00:00:00"
    assert filters.captured_until.isoformat() == f"{last_day}T23:59:59.999999"


@pytest.mark.parametrize("text", ["", "June", "0000", "2019-13", "2019-02-30", "20190630", "2018"])
def test_malformed_or_reversed_period_is_rejected(text):
    with pytest.raises(ValidationError):
        SourceFilter(captured_since="2019", captured_until=text)
