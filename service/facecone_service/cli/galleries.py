"""The commands that list and create galleries."""

from typing import Annotated

from typer import Argument, Option

from facecone_service.cli.options import AsJson
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import connect_services, start_services, validate_options
lazy from facecone_service.schemas.galleries import NewGallery, parse_vector_width


def list_galleries(as_json: AsJson = False) -> None:
    """List the galleries."""
    with start_services() as services:
        galleries = list(
            map(services.galleries.describe_gallery, services.galleries.list_galleries())
        )
    if as_json:
        output.print_json(galleries)
    else:
        rows = [(gallery.name, gallery.model, gallery.people) for gallery in galleries]
        output.print_table(["name", "model", "people"], rows)


def create_gallery(
    name: Annotated[str, Argument(help="Letters, digits, and _ . -")],
    model: Annotated[str | None, Option(help="By default, FACECONE_MODEL.")] = None,
    width: Annotated[
        int | None, Option(help="Instead of a model: hold vectors alone, of this dimension.")
    ] = None,
) -> None:
    """Create a gallery, even if its name resembles that of another."""
    new_gallery = validate_options(NewGallery, name=name, model=model, width=width)
    is_vector_gallery = parse_vector_width(new_gallery.model or "") is not None
    with connect_services() if is_vector_gallery else start_services() as services:
        services.galleries.create_gallery(new_gallery)
    output.print_line(f"Created the gallery {name}")
