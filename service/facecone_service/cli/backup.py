"""The commands backup and restore."""

from pathlib import Path
from typing import Annotated, cast

from typer import Option

from facecone_service.cli.options import ERASED_OPTION, ErasedChoice
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import connect_services
lazy from facecone_service.db.backup import restore_backup, write_backup
lazy from facecone_service.schemas.tracks import ErasedPolicy


def back_up_store(file: Path) -> None:
    """Write the whole store to one file. The service may keep running."""
    with connect_services() as services, output.show_progress("Backing up") as on_progress:
        person_count = write_backup(services.database, file, on_progress)
    output.print_line(f"Backed up to {file}: {person_count} people")


def restore_store(
    file: Path,
    replace: Annotated[bool, Option("--replace", help="Erase what the store holds.")] = False,
    erased: Annotated[ErasedChoice | None, ERASED_OPTION] = None,
) -> None:
    """Fill the store from a backup."""
    policy = cast("ErasedPolicy | None", erased and erased.value)
    with connect_services() as services:
        with output.show_progress("Restoring") as on_progress:
            count = restore_backup(
                services.store, services.uploads.path, file, replace, policy, on_progress
            )
        # A running server rejects another release's templates.
        services.upgrade.prepare_galleries(needs_default=False)
    output.print_line(f"Restored from {file}: {count} people")
