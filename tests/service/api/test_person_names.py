"""Name search, and people who share a name."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from facecone.errors import ConflictError
from tests.released.snapshots import read_compressed
from tests.support.api_client import (
    assert_success,
    make_photo_uploads,
    parse_problem,
    run_command,
    write_clip,
)

NAME_BY_QUERY = {
    "lukasz": "Łukasz",
    "soren": "SØREN",
    "o'neil": "O’Neil",
    "d’arcy": "D'Arcy",
    "d'avila": "D´Ávila",
    "ka'iulani": "Kaʻiulani",
    "dorde": "Đorđe",
    "yildiz": "Yıldız",
    "ilker": "İlker",
    "strauss": "Strauß",
    "saether": "Sæther",
    "leboeuf": "Lebœuf",
    "thordis": "Þórdís",
    "jean-luc": "Jean–Luc",
    "nguyen": "Nguyễn",
    "федор": "Фёдор",
    "ΟΔΥΣΣΕΑΣ": "Οδυσσέας",
    "李": "李雷",
    "黎": "黎明",
    "김": "김민준",
    "محمد": "مُحَمَّد",
}


@pytest.fixture(params=["sqlite", "postgresql"])
def dialect_api(request, start_api):
    if request.param == "sqlite":
        return start_api()
    return start_api(database_url=request.getfixturevalue("postgres_url"))


def list_names(api, **filters):
    return [person["name"] for person in api.list_items("people", **filters)]


def undo_action(api, response):
    assert_success(response)
    return api.post(f"history/{response.headers['Facecone-History-Id']}/undo")


def test_name_search_folds_latin_letters_and_keeps_other_scripts(api):
    vectors = np.random.default_rng(0).normal(size=(len(NAME_BY_QUERY), 1, 128))
    api.import_people(**dict(zip(NAME_BY_QUERY.values(), vectors, strict=True)))
    for query, name in NAME_BY_QUERY.items():
        assert list_names(api, name=query) == list_names(api, full_name=name) == [name]
    assert list_names(api, full_name="lukas") == list_names(api, name="fedor") == []


def test_migration_refolds_names_of_released_store(tmp_path, start_api):
    (tmp_path / "data").mkdir(mode=0o700)
    path = tmp_path / "data" / "facecone.db"
    path.write_bytes(read_compressed("store.sqlite"))
    with closing(sqlite3.connect(path, autocommit=True)) as connection:
        connection.execute("DELETE FROM flags")
        connection.execute("DELETE FROM keys")
        connection.execute("UPDATE people SET name = 'Łukasz', folded_name = 'łukasz' WHERE id = 1")
    assert list_names(start_api(), name="lukasz") == ["Łukasz"]


def test_allow_namesake_enrolls_renames_splits_and_names_tracks(dialect_api, tmp_path):
    api = dialect_api
    first, third = api.enroll("Ada", 1), api.enroll("Bea", 3)
    assert "has_namesake" not in first
    refused = api.post("people", data={"name": "Ada"}, files=make_photo_uploads(2, 1))
    assert parse_problem(refused) == (409, "person_exists")
    second = api.enroll("Ada", 2, allow_namesake=True, external_id="7")
    assert (second["has_namesake"], api.identify(1)["person"]["has_namesake"]) == (True, True)
    change = {"external_id": "7", "allow_namesake": True}
    assert parse_problem(api.patch(f"people/{third['id']}", json=change)) == (409, "person_exists")
    [track] = api.scan(write_clip(tmp_path / "a.mp4", (7,)))["tracks"]
    for method, path, fields in (
        ("PATCH", f"people/{third['id']}", {}),
        ("POST", f"people/{first['id']}/split", {"face_ids": [first["face_id"]]}),
        ("POST", f"tracks/{track['id']}/name", {}),
    ):
        body = {"name": "Ada", **fields}
        assert parse_problem(api.request(method, path, json=body)) == (409, "person_exists")
        person = assert_success(api.request(method, path, json=body | {"allow_namesake": True}))
        assert (person["has_namesake"], person["external_id"]) == (True, None)
    assert list_names(api, full_name="ADA") == ["Ada"] * 5
    assert len(api.list_items("tracks", confirmed=True, source_kind="file")) == 1
    assert api.list_items("tracks", confirmed=False) == []
    for path in ("tracks", "appearances"):
        assert api.list_items(path, source_kind="camera") == []

    path = f"people/{first['id']}"
    assert_success(undo_action(api, api.patch(path, json={"name": "Cy"})))
    merging = api.post(f"{path}/merge", json={"other_id": third["id"]})
    description = assert_success(undo_action(api, merging))["description"]
    assert description == f"Merged Ada (id {third['id']}) into Ada (id {first['id']})"
    assert list_names(api) == ["Ada"] * 5


def test_commands_require_allow_namesake_for_name_in_other_case(api):
    ada, _ = api.enroll("Ada", 1), api.enroll("Bea", 2)
    for arguments in (("rename", "Bea", "ada"), ("split", "Bea", "ÁDA", "--face", "1")):
        with pytest.raises(ConflictError, match="--allow-namesake"):
            run_command("people", *arguments)
    assert run_command("people", "rename", "Bea", "Ada", "--allow-namesake").exit_code == 0
    with pytest.raises(ConflictError, match="Several people are named 'Ada'"):
        run_command("people", "show", "Ada")
    assert run_command("people", "rename", f"id:{ada['id']}", "Cy").exit_code == 0
    assert list_names(api) == ["Cy", "Ada"]
    assert "do not match" in run_command("people", "merge", "Cy", "--into", "Ada", "--yes").stderr


def test_comparison_tells_duplicate_from_other_person(api):
    ada, bea = api.enroll("Ada", 1), api.enroll("Bea", 2)
    fields = {"name": "Copy", "allow_duplicate": True}
    copy = assert_success(api.post("people", data=fields, files=make_photo_uploads(1, 7, 8)))
    path = f"people/{ada['id']}/comparison"
    for other, expected in ((copy, "same"), (bea, "different")):
        assert assert_success(api.get(path, params={"other_id": other["id"]}))["status"] == expected
    assert parse_problem(api.get(path, params={"other_id": "999"})) == (404, "unknown_person")


def test_erasure_lists_only_kept_uploads_that_show_person(dialect_api):
    api, scan_ids = dialect_api, []
    path = f"people/{api.enroll('Ada', 1)['id']}"
    for person, number, keep in ((1, 6, True), (1, 7, False), (2, 6, True)):
        [(_, upload)] = make_photo_uploads(person, number)
        response = api.post("scans", params={"wait": True, "keep": keep}, files={"file": upload})
        scan_ids.append(assert_success(response)["id"])
    assert assert_success(api.get(f"{path}/erasure"))["kept_upload_scan_ids"] == scan_ids[:1]
    remainder = assert_success(api.delete(path, params={"tracks": "erase"}))
    assert remainder["kept_upload_scan_ids"] == scan_ids[:1]
