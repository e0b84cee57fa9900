"""The commands that rebuild a gallery: reindex and calibrate."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facecone_service.cli.options import FOOTAGE_HELP, GalleryName
lazy from facecone.evaluation.footage import read_footage
lazy from facecone.search.fitting import fit_calibration
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery


def change_model(
    model: Annotated[str, Option(help="A model that `facecone models list` shows.")],
    gallery_name: GalleryName = "default",
) -> None:
    """Re-embed the stored faces with another model. An interrupted run resumes."""
    with (
        open_gallery(gallery_name) as (services, gallery),
        output.show_progress("Embedding") as on_progress,
    ):
        services.reindex.change_model(gallery, model, on_progress)
    output.print_line(f"The gallery {gallery_name} now uses the model {model}")


def calibrate_gallery(
    directory: Annotated[Path | None, Argument(help=FOOTAGE_HELP)] = None,
    reset: Annotated[bool, Option("--reset", help="Restore the model's calibration.")] = False,
    gallery_name: GalleryName = "default",
) -> None:
    """Fit the gallery's thresholds to your own cameras."""
    if (directory is not None) == reset:
        raise typer.BadParameter("give either a directory or --reset")
    with open_gallery(gallery_name) as (services, gallery):
        if directory is None:
            services.reindex.change_calibration(gallery, None)
            output.print_line(f"The gallery {gallery_name} uses its model's calibration")
            return
        with output.show_progress("Reading") as on_progress:
            model = services.models.load_gallery_model(gallery)
            dataset = read_footage(model, directory, on_progress)
        output.print_errors(*dataset.skipped)
        base = services.models.load_calibration(gallery.model)
        services.reindex.change_calibration(gallery, fit_calibration(dataset.sets, base))
    set_count, person_count = len(dataset.sets), len(dict(dataset.sets))
    output.print_line(f"Calibrated {gallery_name} on {set_count} sets of {person_count} people")
