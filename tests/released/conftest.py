"""The only module here that imports from the rest of the tests."""

import secrets

import psycopg
import pytest

from tests.support.servers import postgres_server  # noqa: F401


@pytest.fixture(scope="session")
def create_postgres_database(postgres_server):  # noqa: F811
    """A function that creates an empty database and returns its URL."""

    def create_database():
        name = f"released_{secrets.token_hex(6)}"
        with psycopg.connect(f"{postgres_server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{postgres_server}/{name}"

    return create_database
