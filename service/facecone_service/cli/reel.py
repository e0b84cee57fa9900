"""The command reel."""

from pathlib import Path
from typing import Annotated

from typer import Option

from facecone.errors import InvalidInputError
from facecone_service import limits
from facecone_service.cli.appearance_selection import (
    AllPeople,
    AnyPeople,
    ExcludedPeople,
    MaxGap,
    resolve_people,
)
from facecone_service.cli.options import (
    CapturedSince,
    CapturedUntil,
    GalleryName,
    ScanId,
    SourceText,
)
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.cli.output_file import replace_output_file
lazy from facecone_service.schemas.export import ReelOptions


def render_reel(
    output_path: Annotated[Path, Option("--output", help="An .mp4, .mov or .mkv file.")],
    any_people: AnyPeople = None,
    all_people: AllPeople = None,
    excluded_people: ExcludedPeople = None,
    scan_id: ScanId = None,
    source: SourceText = None,
    captured_since: CapturedSince = None,
    captured_until: CapturedUntil = None,
    max_gap: MaxGap = limits.DEFAULT_MAX_GAP_SECONDS,
    padding: Annotated[
        float, Option(help="Seconds before and after each appearance.")
    ] = limits.DEFAULT_REEL_PADDING_SECONDS,
    max_duration: Annotated[float | None, Option(help="End after this many seconds.")] = None,
    width: Annotated[int | None, Option(help="By default, that of the main source.")] = None,
    height: Annotated[int | None, Option(help="Required with --width.")] = None,
    gallery_name: GalleryName = "default",
) -> None:
    """Join people's appearances across files into one video, with sound."""
    if not (any_people or all_people):
        raise InvalidInputError("bad_option", "A reel needs at least one --person")
    with open_gallery(gallery_name) as (services, gallery):
        options = validate_options(
            ReelOptions,
            **resolve_people(
                services, gallery, any=any_people, all=all_people, none=excluded_people
            ),
            scan_id=scan_id,
            source=source,
            captured_since=captured_since,
            captured_until=captured_until,
            max_gap=max_gap,
            padding=padding,
            max_duration=max_duration,
            width=width,
            height=height,
        )
        with (
            replace_output_file(services.scans, output_path) as path,
            output.show_progress("Encoding") as on_progress,
        ):
            warnings = services.reels.write_reel(gallery, options, path, on_progress, any_path=True)
    output.print_errors(*warnings)
