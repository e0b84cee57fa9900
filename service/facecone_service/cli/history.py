"""The commands that list and undo recorded actions."""

from functools import partial
from typing import Annotated

from typer import Argument

from facecone_service.cli.options import AsJson, GalleryName, MaxCount
from facecone_service.text import parse_id
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery
lazy from facecone_service.cli.paging import iterate_items
lazy from facecone_service.schemas.history import HistoryEntry
lazy from facecone_service.schemas.paging import Paging


def list_history(
    limit: MaxCount = 20, gallery_name: GalleryName = "default", as_json: AsJson = False
) -> None:
    """List the namings, merges, splits, ignores and corrections, newest first."""
    with open_gallery(gallery_name) as (services, gallery):
        read_page = partial(services.history.list_entries, gallery)
        entries = list(iterate_items(read_page, Paging(), limit))
    if as_json:
        output.print_json(entries)
        return
    rows = [
        (entry.id, f"{entry.time:%FT%TZ}", entry.description, _format_state(entry))
        for entry in entries
    ]
    output.print_table(["id", "time", "action", "can undo"], rows)


def undo_entry(
    entry_id: Annotated[
        str | None, Argument(help="From `history`. By default, the newest that is not undone.")
    ] = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Undo a naming, merge, split, ignore or correction."""
    row_id = None if entry_id is None else parse_id(entry_id, "history_entry")
    with open_gallery(gallery_name) as (services, gallery):
        entry = services.history.undo_entry(gallery, row_id)
    output.print_result(entry, f"Undid entry {entry.id}: {entry.description}", as_json)


def _format_state(entry: HistoryEntry) -> str:
    return "yes" if entry.can_undo else f"no: {entry.conflict or 'already undone'}"
