"""Runs migrations inside the transaction that `Database.migrate_schema` has begun."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
