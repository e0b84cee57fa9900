"""Lists the user's files in a directory, without hidden files and system files."""

import mimetypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from facecone.errors import FaceconeError, InvalidInputError

_SYSTEM_NAMES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir"}
_SYSTEM_NAMES |= {
    "$recycle.bin",
    "system volume information",
    "lost+found",
    "#recycle",
    "#snapshot",
}
_SYSTEM_NAMES |= {"@recycle", "@recently-snapshot"}
_SIDECAR_SUFFIXES = (
    *(".xmp", ".aae", ".xml", ".json", ".nfo", ".srt", ".vtt"),  # metadata and subtitles
    *(".thm", ".lrv", ".lrf"),  # cameras' thumbnails and previews
    *(".part", ".partial", ".crdownload", ".tmp"),  # unfinished downloads
)


def is_system_name(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def is_sidecar_name(name: str) -> bool:
    """Return whether a file of this name only accompanies another file, or will become one."""
    return name.lower().endswith(_SIDECAR_SUFFIXES)


def list_entries(directory: Path) -> list[Path]:
    """Return the files and subdirectories of `directory`, sorted by name."""
    with _translate_errors(directory):
        return sorted(path for path in directory.iterdir() if not is_system_name(path.name))


def walk_files(
    path: Path,
    on_error: Callable[[InvalidInputError], None] | None = None,
    _ancestors: tuple[Path, ...] = (),
) -> Iterator[Path]:
    """Yield `path` itself, or every file below it. Symbolic links are followed, except in cycles.

    Args:
        on_error: Receives the error of each unreadable directory, which is then skipped.
            If None, the error is raised.
    """
    try:
        with _translate_errors(path):
            is_directory, is_file = path.is_dir(), path.is_file()
        entries = list_entries(path) if is_directory and path.resolve() not in _ancestors else []
    except InvalidInputError as error:
        if on_error is None:
            raise
        on_error(error)
        return
    if is_file or not (is_directory or _ancestors):
        yield path
    for entry in entries:
        yield from walk_files(entry, on_error, (*_ancestors, path.resolve()))


def is_non_media_file(path: Path, error: FaceconeError) -> bool:
    """Return whether `error` means only that `path` is another type of file, such as subtitles."""
    mime_type = mimetypes.guess_type(path.name)[0] or ""
    has_media_suffix = mime_type.startswith(("image/", "video/"))
    return error.code in ("not_media", "no_video") and not has_media_suffix


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError("unreadable", f"{path} cannot be read: {error.strerror}") from error
