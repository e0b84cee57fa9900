"""The command identify."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facecone_service.cli.options import AsJson, GalleryName
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.schemas.matches import SearchOptions
lazy from facecone_service.source_file import SourceFile

RerankChoice = StrEnum("RerankChoice", ["epcc", "forest", "none"])


def identify_files(
    files: Annotated[list[Path], Argument(help="Frames, face crops or a short clip.")],
    rerank: RerankChoice = RerankChoice.epcc,
    top: Annotated[int, Option(help="How many candidates to list.")] = 5,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Identify the person in one face track."""
    with open_gallery(gallery_name, preload_model=True) as (services, gallery):
        options = validate_options(SearchOptions, rerank=rerank.value, top=top)
        sources = [SourceFile(path) for path in files]
        match = services.identification.identify_files(gallery, sources, options)
    if as_json:
        output.print_json(match)
        return
    output.print_line(output.format_match(match))
    output.print_candidates(match)
