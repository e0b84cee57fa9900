"""The command export."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
lazy from facecone.annotation import OUTPUT_SUFFIXES, write_annotated_copy
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.cli.output_file import replace_output_file
lazy from facecone_service.schemas.export import MEDIA_TYPES, ExportQuery
lazy from facecone_service.source_file import SourceFile

FormatChoice = StrEnum(
    "FormatChoice", ["json", "csv", "vtt", "video", "edl", "fcpxml", "otio", "srt"]
)
LayoutChoice = StrEnum("LayoutChoice", ["subclips", "markers"])


def export_tracks(
    file: Annotated[Path | None, Argument(help="A scanned original: only its tracks.")] = None,
    kind: Annotated[
        FormatChoice | None, Option("--format", help="By default, from --output.")
    ] = None,
    output_path: Annotated[Path | None, Option("--output", help="By default, stdout.")] = None,
    scan_id: ScanId = None,
    any_people: AnyPeople = None,
    all_people: AllPeople = None,
    excluded_people: ExcludedPeople = None,
    source: SourceText = None,
    captured_since: CapturedSince = None,
    captured_until: CapturedUntil = None,
    max_gap: MaxGap = limits.DEFAULT_MAX_GAP_SECONDS,
    layout: Annotated[
        LayoutChoice, Option(help="A clip for each appearance, or whole files with markers.")
    ] = LayoutChoice.subclips,
    frame_rate: Annotated[float | None, Option(help="Only the files with this rate.")] = None,
    font: Annotated[Path | None, Option(help="A font to try before the system's.")] = None,
    gallery_name: GalleryName = "default",
) -> None:
    """Export tracks, a timeline for an editor, or a copy of a file with names drawn on it."""
    format_name = kind.value if kind else _infer_format(output_path) if output_path else "json"
    with open_gallery(gallery_name) as (services, gallery):
        if file:
            scan_id = services.scans.find_file_scan(gallery, SourceFile(file), scan_id)
        query = validate_options(
            ExportQuery,
            **resolve_people(
                services, gallery, any=any_people, all=all_people, none=excluded_people
            ),
            format="json" if format_name == "video" else format_name,
            scan_id=scan_id,
            source=source,
            captured_since=captured_since,
            captured_until=captured_until,
            max_gap=max_gap,
            layout=layout.value,
            frame_rate=frame_rate,
        )
        if format_name == "video":
            if not (file and output_path):
                raise InvalidInputError("bad_option", "--format video needs FILE and --output")
            with (
                replace_output_file(services.scans, output_path) as path,
                output.show_progress("Drawing") as on_progress,
            ):
                annotations = services.export.export_annotations(gallery, query)
                warnings = write_annotated_copy(file, path, annotations, font, on_progress)
        elif output_path:
            with (
                replace_output_file(services.scans, output_path) as path,
                path.open("wb") as stream,
            ):
                chunks, warnings = services.export.export_text(gallery, query)
                stream.writelines(chunks)
        else:
            chunks, warnings = services.export.export_text(gallery, query)
            sys.stdout.buffer.writelines(chunks)
    output.print_errors(*warnings)


def _infer_format(target: Path) -> str:
    formats = {f".{name}": name for name in MEDIA_TYPES} | dict.fromkeys(OUTPUT_SUFFIXES, "video")
    if format_name := formats.get(target.suffix.lower()):
        return format_name
    detail = f"{target} ends in none of {', '.join(formats)}: rename it, or give --format"
    raise InvalidInputError("bad_format", detail)
