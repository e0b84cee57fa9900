"""The command scan."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facecone.errors import FaceconeError, InvalidInputError, NotFoundError
from facecone_service.cli.options import AsJson, Erased, ErasedChoice, GalleryName
lazy from facecone.media.directories import is_non_media_file, walk_files
lazy from facecone.media.memory_budget import DECODE_BUDGET
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery
lazy from facecone_service.schemas.scans import Scan
lazy from facecone_service.source_file import SourceFile
lazy from facecone_service.workers.batch_scan import BatchScan
lazy from facecone_service.workers.scan_runner import ScanRunner


def scan_paths(
    paths: Annotated[list[Path], Argument(help="Videos, photos, or directories of them.")],
    again: Annotated[bool, Option("--again", help="Also scan what was scanned before.")] = False,
    erased: Erased = ErasedChoice.skip,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Find and name everybody in videos or photos."""
    errors: list[FaceconeError] = []

    def report_error(error: FaceconeError) -> None:
        output.print_errors(error.detail)
        errors.append(error)

    sizes = {file: _get_size(file) for path in paths for file in walk_files(path, report_error)}
    scan_ids, hash_by_path = {}, {}
    with open_gallery(gallery_name, create=True) as (services, gallery):
        gallery.require_model()
        runner = ScanRunner(services.store, services.models, services.uploads)
        batch = BatchScan(
            services.scans, runner, gallery, again or erased == "restore", erased == "restore"
        )
        with (
            DECODE_BUDGET.disable_timeout(),
            output.show_progress("Scanning") as on_progress,
            batch.scan_files(sizes, on_progress),
        ):
            for path in sizes:
                try:
                    row = services.scans.get_scan_row(gallery, batch.wait_for_scan(path))
                except (InvalidInputError, NotFoundError) as error:  # not found if it was canceled
                    if path in paths or not is_non_media_file(path, error):
                        report_error(error)
                    continue
                output.print_errors(*filter(None, [row.error, *row.warnings]))
                scan_ids[SourceFile(path)] = row.id
                if row.state == "done":
                    hash_by_path[str(path.absolute())] = row.source_hash
        for row in services.scans.record_paths(gallery, hash_by_path):
            output.print_errors(f"{row.source} has changed, so scan {row.id} left the archive")
        scans = [
            services.scans.get_scan(gallery, scan_id).model_copy(update={"source": file.name})
            for file, scan_id in scan_ids.items()
        ]
    if as_json:
        output.print_json(scans)
    else:
        for scan in scans:
            _print_scan(scan)
    raise typer.Exit(bool(errors) or any(scan.state != "done" for scan in scans))


def _get_size(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:  # the file's scan reports the error
        return 0


def _print_scan(scan: Scan) -> None:
    output.print_line(f"{scan.source}: {len(scan.tracks)} tracks")
    rows = [
        (*output.format_span(track), output.format_match(track), output.format_score(track.score))
        for track in scan.tracks
    ]
    if rows:
        output.print_table(["from", "to", "who", "score"], rows)
