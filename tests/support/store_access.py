"""Reads and writes the store of an in-process service, bypassing its API."""

from sqlalchemy import select


def read_column(api, column):
    with api.services.database.begin_read() as uow:
        return uow.scalars(select(column)).all()


def execute_statement(api, statement):
    with api.services.database.begin_write() as uow:
        uow.execute(statement)
