"""A released store opens, and a released backup restores, on SQLite and on PostgreSQL."""

import re
from types import SimpleNamespace

import psycopg
import pytest

from facecone.search.templates import TEMPLATE_FORMAT

from . import stores
from .processes import build_environment, request_json, run_command, start_server
from .snapshots import find_changes, load_snapshot, read_compressed

SCORE_TOLERANCE = 0.01
DERIVED_COLUMNS = {
    "galleries": {"stamp", "epoch"},
    "templates": {"template", "revision"},
    "matches": {"decision"},
    "summaries": {"mean"},
}
"""A calibration change rebuilds these. A match's status and person have other columns."""
REMATCHED_FIELD = re.compile(r"/calibrated/tracks/items/\d+/(candidates|rerank|threshold)\b")
"""These reflect the people who were imported into this gallery after its scan."""
RESCORED_FIELD = re.compile(r"/default/tracks/items/\d+/(candidates/\d+/)?score\b")
RECALIBRATED_FIELD = re.compile(r"/default(/tracks/items/\d+| probe_\d+)/threshold\b")
"""The thresholds of sface depend on its calibration and on the gallery's own statistics."""


@pytest.fixture(scope="module")
def released_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("released") / "facecone.db"
    path.write_bytes(read_compressed("store.sqlite"))
    column_types = stores.read_column_types(path)
    return SimpleNamespace(column_types=column_types, rows=stores.read_rows(path, column_types))


@pytest.fixture(
    scope="module",
    params=["open-sqlite", "restore-sqlite", "open-postgresql", "restore-postgresql"],
)
def upgrade(request, tmp_path_factory, model_dir, released_store):
    """Open or restore the released data, serve it, and record the rows and the responses."""
    operation, dialect = request.param.split("-")
    directory = tmp_path_factory.mktemp(request.param)
    environment = build_environment(data_dir=directory, model_dir=model_dir, precision="f32")
    location, column_types = directory / "facecone.db", released_store.column_types
    if dialect == "postgresql":
        location = request.getfixturevalue("create_postgres_database")()
        environment["FACECONE_DATABASE_URL"] = location

    if operation == "restore":
        (directory / "backup").write_bytes(read_compressed("backup"))
        run_command(environment, "restore", directory / "backup")
    elif dialect == "sqlite":
        location.write_bytes(read_compressed("store.sqlite"))
    else:
        with psycopg.connect(location) as connection:
            connection.execute(read_compressed("store.postgresql"))
    result = SimpleNamespace(rows_before_start=stores.read_rows(location, column_types))
    # The PostgreSQL dump is the result of a restore by the released code.
    result.is_restored = request.param != "open-sqlite"

    with start_server(environment, directory / "server.log", load_snapshot("store_key")) as client:
        result.listings = stores.collect_listings(client)
        url = "/v1/galleries/default/appearances?max_gap=0"
        result.appearances = request_json(client, "GET", url)["items"]
        result.identifications = stores.collect_identifications(client)
        result.rows = stores.read_rows(location, column_types)
        result.anonymous_response = client.get("/v1/galleries", headers={"Authorization": ""})
        result.compreface_response = client.get("/api/v1/recognition/subjects")
        people = [{"name": "New", "vectors": [[1.0] * 128]}]
        request_json(client, "POST", "/v1/galleries/default/people/import", json={"people": people})
        page = request_json(client, "GET", "/v1/galleries/default/people?name=New")
        result.new_person_id = int(page["items"][0]["id"])
    return result


def test_fixture_has_rows_in_every_table(released_store):
    assert len(released_store.rows) == 22
    assert [table for table, rows in released_store.rows.items() if not rows] == []
    assert [
        (row["model"], row["calibration"] is not None) for row in released_store.rows["galleries"]
    ] == [("sface", False), ("sface", True), ("classic", False)]


def drop_derived_columns(table, rows):
    derived_columns = DERIVED_COLUMNS.get(table, set())
    return [{key: row[key] for key in row.keys() - derived_columns} for row in rows]


def test_upgrade_preserves_every_row(upgrade, released_store):
    expected_rows = dict(released_store.rows)
    if upgrade.is_restored:  # a restore appends an audit record
        restore_record = upgrade.rows["audit"][-1] | {"action": "restore"}
        expected_rows["audit"] = [*expected_rows["audit"], restore_record]
    for table, rows in expected_rows.items():
        actual_rows = drop_derived_columns(table, upgrade.rows[table])
        assert actual_rows == drop_derived_columns(table, rows), table


def test_upgrade_does_not_reembed_galleries(upgrade, released_store):
    def select_column(rows, table, column):
        return [row[column] for row in rows[table]]

    for table, column in [
        ("galleries", "weights"),
        ("faces", "embedding"),
    ]:
        expected = select_column(released_store.rows, table, column)
        assert all(expected)
        assert select_column(upgrade.rows, table, column) == expected, f"{table}.{column}"


def test_upgrade_rematches_every_gallery_under_current_decision_rule(upgrade, released_store):
    assert all(row["stamp"].startswith("2-") for row in released_store.rows["galleries"])
    assert all(row["stamp"].startswith(f"{TEMPLATE_FORMAT}-") for row in upgrade.rows["galleries"])


def test_api_lists_released_data_unchanged(upgrade):
    expected = load_snapshot("store_listings")
    exact_changes = find_changes(expected, upgrade.listings, 1e-6)
    changes = [change for change in exact_changes if not RESCORED_FIELD.search(change)]
    changes += find_changes(expected, upgrade.listings, SCORE_TOLERANCE)
    changes = [change for change in changes if not RECALIBRATED_FIELD.search(change)]
    assert [change for change in changes if not REMATCHED_FIELD.search(change)] == []


def test_released_tracks_have_appearances(upgrade):
    tracks = load_snapshot("store_listings")["/v1/galleries/default/tracks"]["items"]
    expected = {(track["source"], track["person"]["id"]) for track in tracks if track["person"]}
    assert expected
    assert {(item["source"], item["people"][0]["id"]) for item in upgrade.appearances} == expected


def test_identify_returns_released_decisions_and_scores(upgrade):
    expected = load_snapshot("store_identifications")
    changes = find_changes(expected, upgrade.identifications, SCORE_TOLERANCE)
    assert [change for change in changes if not RECALIBRATED_FIELD.search(change)] == []


def test_upgraded_store_continues_id_sequence(upgrade, released_store):
    assert upgrade.new_person_id > released_store.rows["people"][-1]["id"]


def test_upgraded_store_still_requires_key(upgrade):
    assert upgrade.anonymous_response.status_code == 401


def test_compreface_routes_are_disabled_by_default(upgrade):
    assert upgrade.compreface_response.status_code == 404
