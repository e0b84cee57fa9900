"""Libraries: directories on the server whose files are scanned in place."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query

from facecone_service.api.dependencies import GalleryDep, PagingQuery, ServicesDep, require_scope
from facecone_service.schemas.libraries import (
    Library,
    LibraryDirectories,
    LibraryDirectoryQuery,
    LibraryFile,
    LibraryFileQuery,
    LibraryRoots,
    LibrarySyncOptions,
    NewLibrary,
)
from facecone_service.schemas.paging import Page
from facecone_service.text import parse_id

router = APIRouter(prefix="/libraries", tags=["libraries"], dependencies=require_scope("admin"))


@router.post("", status_code=201)
def add_library(services: ServicesDep, gallery: GalleryDep, body: NewLibrary) -> Library:
    """Add a directory under one of the roots. The server scans and watches it."""
    return services.libraries.add_library(gallery, Path(body.directory), requires_root=True)


@router.get("")
def list_libraries(
    services: ServicesDep, gallery: GalleryDep, paging: PagingQuery
) -> Page[Library]:
    return services.libraries.list_libraries(gallery, paging)


@router.get("/roots")
def list_library_roots(services: ServicesDep, gallery: GalleryDep) -> LibraryRoots:
    """List the directories of FACECONE_LIBRARY_ROOTS."""
    return services.libraries.list_roots()


@router.get("/directories")
def list_library_directories(
    services: ServicesDep, gallery: GalleryDep, query: Annotated[LibraryDirectoryQuery, Query()]
) -> LibraryDirectories:
    """List the subdirectories that can be added as libraries."""
    return services.libraries.list_directories(query.parent)


@router.get("/{library_id}")
def get_library(services: ServicesDep, gallery: GalleryDep, library_id: str) -> Library:
    return services.libraries.get_library(gallery, parse_id(library_id, "library"))


@router.get("/{library_id}/files")
def list_library_files(
    services: ServicesDep,
    gallery: GalleryDep,
    library_id: str,
    query: Annotated[LibraryFileQuery, Query()],
) -> Page[LibraryFile]:
    """List the library's files, in the order in which they were found."""
    return services.libraries.list_files(gallery, parse_id(library_id, "library"), query)


@router.post("/{library_id}/sync", status_code=202)
def sync_library(
    services: ServicesDep,
    gallery: GalleryDep,
    library_id: str,
    options: Annotated[LibrarySyncOptions, Query()],
) -> Library:
    """Look for changes now. The library's state is `syncing` until its directory is listed."""
    services.libraries.request_sync(gallery, row_id := parse_id(library_id, "library"), options)
    return services.libraries.get_library(gallery, row_id)


@router.delete("/{library_id}", status_code=204)
def remove_library(
    services: ServicesDep,
    gallery: GalleryDep,
    library_id: str,
    erase: Annotated[bool, Query(description="Also erase its files' scans and tracks.")] = False,
) -> None:
    """Stop watching the directory. Its files are never touched."""
    services.libraries.remove_library(gallery, parse_id(library_id, "library"), erase)
