"""The commands that list and delete stored scans."""

from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from facecone_service.cli.options import AsJson, GalleryName
from facecone_service.text import make_printable, parse_id
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery
lazy from facecone_service.schemas.scans import ScanInfo

ScanStateChoice = StrEnum("ScanStateChoice", ["queued", "running", "done", "failed"])


def list_scans(
    state: Annotated[ScanStateChoice | None, Option(help="Only the scans in this state.")] = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """List the scans, newest first."""
    with open_gallery(gallery_name) as (services, gallery):
        scans = list(services.scans.iterate_scans(gallery, state and state.value))
    if as_json:
        output.print_json(scans)
    else:
        output.print_table(["id", "state", "captured", "source", "note"], map(_format_row, scans))


def delete_scans(
    scan_ids: Annotated[list[str], Argument(help="Ids from facecone scans list.")],
    original_only: Annotated[
        bool, Option("--original-only", help="Delete only the kept uploads, and keep the tracks.")
    ] = False,
    gallery_name: GalleryName = "default",
) -> None:
    """Delete scans with their tracks and kept uploads. A local file is never deleted."""
    with open_gallery(gallery_name) as (services, gallery):
        unique_ids = dict.fromkeys(parse_id(scan_id, "scan") for scan_id in scan_ids)
        # An unknown id raises before anything is deleted.
        for scan in [services.scans.get_scan_row(gallery, scan_id) for scan_id in unique_ids]:
            if original_only:
                services.scan_uploads.remove_original(gallery, scan.id, caller=None)
                output.print_line(f"No upload is kept for scan {scan.id} ({scan.source})")
            else:
                services.scans.delete_scan(gallery, scan.id)
                output.print_line(f"Deleted scan {scan.id} ({scan.source})")


def _format_row(scan: ScanInfo) -> tuple[object, ...]:
    notes = (
        scan.error,
        scan.duplicate_of and f"duplicate of {scan.duplicate_of}",
        "upload kept" if scan.kept_upload else None,
    )
    note = make_printable("; ".join(filter(None, notes)))
    return scan.id, scan.state, scan.captured and scan.captured.date(), scan.source, note
