"""The command redact."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facecone.errors import InvalidInputError
from facecone_service.cli.options import GalleryName
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.cli.output_file import check_output_file
lazy from facecone_service.cli.person_lookup import resolve_person_id
lazy from facecone_service.schemas.redaction import RedactionOptions


def redact_file(
    file: Annotated[Path, Argument(help="A video or a photo. It needs no scan.")],
    output_path: Annotated[
        Path, Option("--output", help="An .mp4, .mov or .mkv file; .jpg or .png for a photo.")
    ],
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave this person visible. Repeatable.")
    ] = None,
    hide: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Hide only faces that may be this person. Repeatable."),
    ] = None,
    gallery_name: GalleryName = "default",
) -> None:
    """Write a copy of a video or a photo with its faces obscured."""
    if keep and hide:
        raise InvalidInputError("bad_option", "--keep and --hide cannot be combined")
    with open_gallery(gallery_name, preload_model=True) as (services, gallery):
        keep_ids, hide_ids = (
            [str(resolve_person_id(services, gallery, name)) for name in names or ()]
            for names in (keep, hide)
        )
        options = validate_options(RedactionOptions, keep=keep_ids, hide=hide_ids)
        check_output_file(services.scans, output_path)
        with _interrupt_on_sigterm(), output.show_progress("Redacting") as on_progress:
            warnings = services.redaction.write_redacted_copy(
                gallery, file, options, output_path, on_progress
            )
    output.print_errors(*warnings)


@contextmanager
def _interrupt_on_sigterm() -> Iterator[None]:
    """Handle SIGTERM as Ctrl+C, so that the temporary file is removed."""
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
