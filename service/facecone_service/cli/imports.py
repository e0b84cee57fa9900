"""The command import."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from facecone_service.cli.options import AsJson, Erased, ErasedChoice, GalleryName
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery
lazy from facecone_service.services.npz_reader import open_npz


def import_file(
    file: Annotated[Path, Argument(help="An .npz of names, vectors and optional external_ids.")],
    erased: Erased = ErasedChoice.skip,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Import people in bulk from vectors. This is idempotent."""
    with (
        open_npz(file) as reader,
        open_gallery(gallery_name, create=True) as (services, gallery),
        output.show_progress("Importing") as on_progress,
    ):
        embedding_dim = services.store.get_index(gallery).calibration.embedding_dim
        items = reader.read_items(embedding_dim, on_progress)
        report = services.imports.import_items(gallery, items, erased == "restore")
    if as_json:
        output.print_json(report)
    else:
        for item in report.rejected:
            output.print_errors(f"{file.name}, row {item.position} was rejected: {item.detail}")
        output.print_line(
            f"Imported into {gallery_name}: {report.created} people created, {report.updated} "
            f"updated, {report.unchanged} unchanged; {len(report.rejected)} rows rejected"
        )
    raise typer.Exit(bool(report.rejected))
