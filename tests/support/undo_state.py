"""Reads the state that an undo must restore, and the history."""

from sqlalchemy import select

from facecone_service.api.history_header import HISTORY_HEADER
from facecone_service.db import tables
from tests.support.api_client import assert_success, get_person_name

DECISION_TABLES = ("people", "faces", "corrections", "removals", "events", "tombstones")
HISTORY_TABLES = ("history", "history_changes", "history_people")


def read_tables(api, names):
    with api.services.database.begin_read() as uow:
        return {
            table.name: uow.execute(select(table).order_by(*table.primary_key)).all()
            for table in map(tables.metadata.tables.get, names)
        }


def read_state(api):
    groups = [*api.list_items("groups"), *api.list_items("groups", ignored=True)]
    flags = {str(row.id): row.curated for row in read_tables(api, ["groups"])["groups"]}
    tracks = {
        track["id"]: (get_person_name(track), track["reason"], track["group_id"])
        for track in api.list_items("tracks")
    }
    groups = [group | {"curated": flags[group["id"]]} for group in groups]
    return read_tables(api, DECISION_TABLES) | {"groups": groups, "tracks": tracks}


def get_entry_id(response):
    assert_success(response)
    return response.headers[HISTORY_HEADER]


def undo_entry(api, entry_id):
    return assert_success(api.post(f"history/{entry_id}/undo"))


def list_actions(api):
    return [entry["action"] for entry in api.list_items("history")]
