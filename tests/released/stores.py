"""Reads a store, as SQL rows and through the HTTP API."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import psycopg

from .processes import request_json
from .snapshots import DATA_DIRECTORY

GALLERY_NAMES = ("default", "calibrated", "classic")
PROBE_PERSON_INDICES = (0, 2, 6)
COLLECTIONS = ("people", "tracks", "scans", "groups", "cameras", "webhooks", "events/recent")


def create_vectors():
    """Return the embeddings of 40 imported people, with shape (40, 128)."""
    return np.random.RandomState(0).normal(size=(40, 128)).round(3)


def read_column_types(sqlite_path):
    """Map each table except the migration history to its columns and their declared types."""
    query = """
        SELECT t.name, c.name, c.type FROM sqlite_master t, pragma_table_info(t.name) c
        WHERE t.type = 'table' AND t.name NOT IN ('sqlite_sequence', 'alembic_version')
        ORDER BY t.name, c.cid
    """
    column_types = {}
    with closing(sqlite3.connect(sqlite_path)) as connection:
        for table, column, column_type in connection.execute(query):
            column_types.setdefault(table, {})[column] = column_type
    return column_types


def read_rows(location, column_types):
    """Read the columns in `column_types` from `location`, a SQLite path or a PostgreSQL URL."""
    connect = psycopg.connect if isinstance(location, str) else sqlite3.connect
    tables = {}
    with closing(connect(location)) as connection:
        for table, types in column_types.items():
            expressions = [
                f'CAST({table}."{column}" AS TEXT)' if kind == "JSON" else f'{table}."{column}"'
                for column, kind in types.items()
            ]
            rows = connection.execute(f"SELECT {', '.join(expressions)} FROM {table}").fetchall()
            tables[table] = [
                {
                    column: json.loads(value) if value and types[column] == "JSON" else value
                    for column, value in zip(types, row, strict=True)
                }
                for row in sorted(rows, key=lambda row: row[:2])
            ]
    return tables


def collect_listings(client):
    urls = [f"/v1/galleries/{name}/{path}" for name in GALLERY_NAMES for path in COLLECTIONS]
    return {url: request_json(client, "GET", url) for url in ["/v1/galleries", "/v1/keys", *urls]}


def collect_identifications(client):
    matches = {}
    for name in GALLERY_NAMES:
        for person_index in PROBE_PERSON_INDICES:
            files = {"files": (DATA_DIRECTORY / f"probe_{person_index}.jpg").read_bytes()}
            matches[f"{name} probe_{person_index}"] = request_json(
                client, "POST", f"/v1/galleries/{name}/identify?top=1", files=files
            )
    vectors = create_vectors()
    probes = {"mated": vectors[3] + 0.5 * vectors[4:7, ::-1], "impostor": vectors[:1, ::-1]}
    for name, probe in probes.items():
        for rerank in ("epcc", "none"):
            url = f"/v1/galleries/calibrated/identify/vectors?top=1&rerank={rerank}"
            body = {"vectors": probe.tolist()}
            matches[f"{name} vectors {rerank}"] = request_json(client, "POST", url, json=body)
    return matches
