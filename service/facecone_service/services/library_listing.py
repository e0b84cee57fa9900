"""Lists a library's files with their sizes and times, without opening any of them."""

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from facecone.media.directories import is_sidecar_name, is_system_name
from facecone_service.services.library_roots import is_path_allowed
from facecone_service.source_file import format_path


@dataclass
class DirectoryListing:
    files: dict[bytes, os.stat_result] = field(default_factory=dict)
    directories: set[str] = field(default_factory=set)
    """The directories that were listed, without symbolic links."""
    warnings: list[str] = field(default_factory=list)


def is_ignored_name(name: str) -> bool:
    return is_system_name(name) or is_sidecar_name(name)


def list_directory(
    directory: Path, allowed_directories: Sequence[Path], excluded_directory: Path
) -> DirectoryListing:
    """List the regular files below `directory`, visiting each subdirectory once.

    A symbolic link is followed only into `allowed_directories`, and never to a parent of
    `directory`. Links are visited last, so a directory is listed under its own path if possible.

    Raises:
        OSError: If `directory` itself cannot be read.
    """
    listing, queue = DirectoryListing(), deque([str(directory)])
    skipped_paths = {os.path.realpath(excluded_directory), *map(str, directory.parents)}

    def visit_entry(entry: os.DirEntry[str]) -> None:
        if entry.is_symlink() and not is_path_allowed(Path(entry.path), allowed_directories):
            warning = "is a symbolic link that leads outside the library roots, so it was skipped"
            listing.warnings.append(f"{format_path(entry.path)} {warning}")
        elif entry.is_dir():
            (queue.append if entry.is_symlink() else queue.appendleft)(entry.path)
        elif entry.is_file():
            listing.files[os.fsencode(entry.path)] = entry.stat()

    def report_error(path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):  # deleted during the listing
            listing.warnings.append(f"{format_path(path)} cannot be read: {error.strerror}")

    while queue:
        real_path = os.path.realpath(path := queue.popleft())
        if real_path in listing.directories or real_path in skipped_paths:
            continue
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError as error:
            if not listing.directories:
                raise
            report_error(path, error)
            continue
        listing.directories.add(real_path)
        for entry in entries:
            try:
                if not is_ignored_name(entry.name):
                    visit_entry(entry)
            except OSError as error:
                report_error(entry.path, error)
    return listing
