"""Receives the operating system's notifications of changes in directories."""

import logging
import threading
from collections.abc import Generator
from pathlib import Path

lazy import watchfiles

from facecone_service.services.library_listing import is_ignored_name

log = logging.getLogger(__name__)


class DirectoryWatch:
    """Watches exactly the given directories, as a recursive watch would follow every link."""

    def __init__(self, stop_event: threading.Event, timeout: float) -> None:
        self._stop_event, self._timeout = stop_event, timeout
        self._directories: set[str] = set()
        self._notifications: Generator[set[tuple[watchfiles.Change, str]]] | None = None
        self._is_starting = False

    def set_directories(self, directories: set[str]) -> None:
        """watchfiles cannot watch a directory whose path is not UTF-8, so that is left out."""
        paths = {path for path in directories if path.encode(errors="replace").decode() == path}
        if paths != self._directories:
            self.close()
            self._directories, self._is_starting = paths, bool(paths)

    def wait_for_change(self) -> bool:
        """Wait for up to `timeout` seconds, and return whether a file may have changed."""
        has_started, self._is_starting = self._is_starting, False
        if has_started:  # a file may have arrived between the listing and now
            self._notifications = watchfiles.watch(
                *self._directories,
                watch_filter=None,
                stop_event=self._stop_event,
                rust_timeout=round(self._timeout * 1000),
                yield_on_timeout=True,
                recursive=False,
            )
        if not self._notifications:
            self._stop_event.wait(self._timeout)
            return False
        try:
            changes = next(self._notifications, set())
        except (OSError, RuntimeError) as error:
            if "Unable to decode path" in str(error):  # a change of a name that is not UTF-8
                self.close()
            else:
                log.warning("Cannot watch %s, so it is polled: %s", min(self._directories), error)
                self._notifications = None
            return True
        deleted_paths = {path for change, path in changes if change == watchfiles.Change.deleted}
        if deleted_paths & self._directories:  # a new directory of that name needs a new watch
            self.close()
        return has_started or any(not is_ignored_name(Path(path).name) for _, path in changes)

    def close(self) -> None:
        if self._notifications:
            self._notifications.close()
        self._notifications, self._directories = None, set()
