"""The commands that add, list, sync and remove libraries."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facecone_service.cli.options import AsJson, GalleryName
lazy from facecone.media.memory_budget import DECODE_BUDGET
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.db.gallery_store import GalleryRecord
lazy from facecone_service.db.unit_of_work import Record
lazy from facecone_service.schemas.libraries import (
    Library,
    LibraryFileQuery,
    LibrarySyncOptions,
)
lazy from facecone_service.services.container import Services
lazy from facecone_service.source_file import decode_path
lazy from facecone_service.workers.library_scanner import LibraryScanner
lazy from facecone_service.workers.scan_runner import ScanRunner

LibraryDirectory = Annotated[Path, Argument(help="The library's directory.", readable=False)]
_PROGRESS_STEPS = 10_000
_MAX_REPORT_FRACTION = 0.03
"""The fraction of the time that may be spent on counting files for the progress bar."""


def add_library(
    directory: LibraryDirectory,
    sync: Annotated[bool, Option(help="Scan its files now.")] = True,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Add a directory as a library, and scan its files. A running server then watches it."""
    with open_gallery(gallery_name, create=True) as (services, gallery):
        library = services.libraries.add_library(gallery, directory, requires_root=False)
        output.print_errors(
            f"Added {library.directory}. To scan new files, run facecone library sync, or a server"
        )
        is_success = True
        if sync:
            row = services.libraries.find_library_row(gallery, directory)
            library, is_success = _sync_library(services, gallery, row, LibrarySyncOptions())
    if as_json:
        output.print_json(library)
    elif sync:
        _print_libraries([library])
    raise typer.Exit(not is_success)


def list_libraries(
    directory: Annotated[Path | None, Argument(help="List this library's files.")] = None,
    state: Annotated[str | None, Option(help="With a directory: only files in this state.")] = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """List the libraries, or the files of one."""
    if state and not directory:
        raise typer.BadParameter("it requires a directory", param_hint="--state")
    with open_gallery(gallery_name) as (services, gallery):
        service = services.libraries
        if directory:
            query = validate_options(LibraryFileQuery, state=state)
            library_id = service.find_library_row(gallery, directory).id
            files = (page := service.list_files(gallery, library_id, query)).items
            while page.next:
                query.after = page.next
                files += (page := service.list_files(gallery, library_id, query)).items
        else:
            rows = service.list_library_rows(gallery)
            libraries = [service.get_library(gallery, row.id) for row in rows]
    if as_json:
        output.print_json(files if directory else libraries)
    elif directory:
        for file in files:
            scan = f"scan {file.scan_id}" if file.scan_id else ""
            output.print_line(f"{file.state:8} {scan:11} {file.error or file.path}")
    else:
        _print_libraries(libraries)


def sync_libraries(
    directory: Annotated[Path | None, Argument(help="By default, every library.")] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Retry the failed files.")] = False,
    restore_deleted: Annotated[
        bool, Option("--restore-deleted", help="Scan the files whose scans were deleted.")
    ] = False,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Scan new and changed files, and mark missing ones as offline."""
    options = LibrarySyncOptions(retry_failed=retry_failed, restore_deleted=restore_deleted)
    with open_gallery(gallery_name) as (services, gallery):
        if directory:
            rows = [services.libraries.find_library_row(gallery, directory)]
        else:
            rows = services.libraries.list_library_rows(gallery)
        for row in rows:
            if row.requires_root:  # or a shell without the server's roots would mark it offline
                services.libraries.check_root(decode_path(row.directory))
        results = [_sync_library(services, gallery, row, options) for row in rows]
    (output.print_json if as_json else _print_libraries)([library for library, _ in results])
    raise typer.Exit(not all(is_success for _, is_success in results))


def remove_library(
    directory: LibraryDirectory,
    erase: Annotated[bool, Option("--erase", help="Also erase its scans and tracks.")] = False,
    gallery_name: GalleryName = "default",
) -> None:
    """Remove a library. Its tracks are kept, and its files are never touched."""
    with open_gallery(gallery_name) as (services, gallery):
        library_id = services.libraries.find_library_row(gallery, directory).id
        erased_count = services.libraries.remove_library(gallery, library_id, erase)
    result = f"erased {erased_count} scans" if erase else "kept its tracks"
    output.print_line(f"Removed the library {directory}, and {result}")


def _sync_library(
    services: Services, gallery: GalleryRecord, row: Record, options: LibrarySyncOptions
) -> tuple[Library, bool]:
    """Return the library afterward, and whether it is online and has no newly failed file."""
    service, runner = (
        services.libraries,
        ScanRunner(services.store, services.models, services.uploads),
    )
    scanner = LibraryScanner(services.library_sync, runner, output.print_errors)
    with DECODE_BUDGET.disable_timeout(), output.show_progress("Syncing") as update_bar:
        service.request_sync(gallery, row.id, options)
        services.library_sync.sync_library(gallery, row.id)
        initial, next_report_time = service.get_library(gallery, row.id), 0.0

        def report_progress() -> None:
            nonlocal next_report_time
            if (start_time := time.monotonic()) < next_report_time:
                return
            completed = max(service.get_library(gallery, row.id).progress - initial.progress, 0)
            next_report_time = start_time + (time.monotonic() - start_time) / _MAX_REPORT_FRACTION
            fraction = completed / (1 - initial.progress or 1)
            update_bar(round(fraction * _PROGRESS_STEPS), _PROGRESS_STEPS)

        scanner.scan_pending_files(gallery, row, report_progress)
    library = service.get_library(gallery, row.id)
    counts = library.files
    output.print_errors(*filter(None, [library.error, *library.warnings]))
    if counts.pending:
        output.print_errors(f"{counts.pending} files are still changing or busy: sync again later")
    if counts.deleted > initial.files.deleted:
        output.print_errors(
            f"{counts.deleted - initial.files.deleted} files were skipped, as their scans were "
            "deleted: to scan them, run facecone library sync --restore-deleted"
        )
    return library, not library.error and counts.failed <= initial.files.failed


def _print_libraries(libraries: Sequence[Library]) -> None:
    if not libraries:
        output.print_line("There are no libraries: run facecone library add DIRECTORY")
    for library in libraries:
        counts = ", ".join(f"{count} {state}" for state, count in library.files if count)
        output.print_line(f"{library.directory} ({library.state}): {counts or 'no files'}")
