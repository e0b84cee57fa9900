"""Decides which local files may be scanned for a library, and served."""

import os
from collections.abc import Iterable
from pathlib import Path

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.libraries import LibraryRepository
from facecone_service.settings import Settings
from facecone_service.source_file import decode_path


def resolve_roots(settings: Settings) -> list[Path]:
    return [Path(os.path.realpath(root)) for root in settings.library_roots]


def list_allowed_directories(uow: GalleryUnitOfWork, settings: Settings) -> list[Path]:
    """Return the roots, and the gallery's libraries that were added on the command line."""
    libraries = LibraryRepository(uow).find_rows(requires_root=False)
    return [*resolve_roots(settings), *(decode_path(library.directory) for library in libraries)]


def is_path_allowed(path: Path, allowed_directories: Iterable[Path]) -> bool:
    """Return whether `path`, with its symbolic links resolved, is in one of the directories."""
    return any(map(Path(os.path.realpath(path)).is_relative_to, allowed_directories))
