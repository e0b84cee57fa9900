"""Libraries: directories whose files are scanned in place."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from facecone_service import limits
from facecone_service.schemas.paging import Paging
from facecone_service.schemas.patterns import describe_pattern

LibraryFileState = Literal["pending", "done", "failed", "skipped", "deleted", "offline"]
ServerPath = Annotated[
    str, Field(pattern=r"^[^\x00]+$", max_length=limits.MAX_PATH_LENGTH), describe_pattern("a path")
]


class NewLibrary(BaseModel, extra="forbid"):
    directory: ServerPath = Field(
        description="An absolute path on the server, under one of the roots."
    )


class LibrarySyncOptions(BaseModel):
    retry_failed: bool = Field(False, description="Scan the files in the state `failed` again.")
    restore_deleted: bool = Field(False, description="Scan the files in the state `deleted` again.")


class LibraryCounts(BaseModel):
    """The number of files in each state."""

    pending: int = Field(0, description="Waiting for a scan, or being scanned.")
    done: int = 0
    failed: int = Field(0, description="Damaged or unreadable.")
    skipped: int = Field(0, description="Neither a photo nor a video.")
    deleted: int = Field(0, description="A user deleted the scan of the content.")
    offline: int = Field(0, description="Missing at the last sync. The tracks are kept.")


class Library(BaseModel, coerce_numbers_to_str=True):
    id: str
    directory: str
    state: Literal["syncing", "scanning", "idle", "offline"]
    files: LibraryCounts
    progress: float = Field(description="The fraction of the online files' bytes that is scanned.")
    error: str | None = Field(description="Why the library is offline.")
    warnings: list[str] = Field(description="The paths that the last sync could not follow.")
    created: datetime
    synced: datetime | None = Field(description="When the directory was last listed.")


class LibraryFile(BaseModel, coerce_numbers_to_str=True):
    id: str
    path: str
    size: int
    state: LibraryFileState
    error: str | None
    scan_id: str | None


class LibraryFileQuery(Paging):
    state: LibraryFileState | None = None


class LibraryRoots(BaseModel):
    roots: list[str] = Field(description="The directories under which a library can be added.")


class LibraryDirectoryQuery(BaseModel):
    parent: ServerPath | None = Field(
        None, description="An absolute path under one of the roots. Without it, they are listed."
    )


class LibraryDirectories(BaseModel):
    directories: list[str] = Field(description="Absolute paths, sorted by name.")
    truncated: bool = Field(description=f"Whether there are more than {limits.MAX_PAGE_SIZE}.")
