"""Scans many local files in parallel, and each distinct content once."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from facecone.cpus import count_cpus
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.services.scans import ScanService
from facecone_service.source_file import SourceFile, open_local_file
from facecone_service.workers.scan_runner import DEFAULT_THREAD_COUNT, ScanRunner

CPU_COUNT = count_cpus()
_MAX_THREADS_PER_FILE = 8
"""Each thread holds a decoder and some frames."""


class BatchScan:
    """Scans files into one gallery. `rescan` replaces their earlier scans.

    `open_file` is called just before a file's scan, and can prevent it by raising an error.
    """

    def __init__(
        self,
        scans: ScanService,
        runner: ScanRunner,
        gallery: GalleryRecord,
        rescan: bool,
        restore_erased: bool = False,
        open_file: Callable[[Path], SourceFile] = open_local_file,
    ) -> None:
        self._scans, self._runner, self._gallery, self._rescan = scans, runner, gallery, rescan
        self._restore_erased, self._open_file = restore_erased, open_file
        self.files: dict[Path, SourceFile] = {}
        self._scanned_bytes = self._total_bytes = 0
        self._counted_bytes: dict[Path, int] = {}
        self._first_paths: dict[str, Path] = {}
        self._futures: dict[Path, Future[int | Path]] = {}
        self._lock, self._stop_event = threading.Lock(), threading.Event()

    @contextmanager
    def scan_files(
        self, sizes: Mapping[Path, int], on_progress: Callable[[int, int], None]
    ) -> Iterator[None]:
        """Scan in the background during the block; leaving it early leaves resumable scans.

        `on_progress` receives the scanned and the total bytes.
        """
        self._total_bytes, self._on_progress = sum(sizes.values()), on_progress
        pool = ThreadPoolExecutor(CPU_COUNT, "scan")
        try:
            self._futures = {item[0]: pool.submit(self._scan_file, *item) for item in sizes.items()}
            yield
        finally:
            self._stop_event.set()
            pool.shutdown(cancel_futures=True)

    def wait_for_files(self, timeout: float) -> bool:
        """Wait for up to `timeout` seconds, and return whether every file has a result."""
        return not wait(self._futures.values(), timeout).not_done

    def wait_for_scan(self, path: Path) -> int:
        """Return the id of the scan of this file's content, or raise the file's error."""
        result = self._futures[path].result()
        if isinstance(result, int):
            return result
        if self._futures[result].exception():  # raise the same error, with this copy's name
            return self._create_scan(self.files[path])
        return self.wait_for_scan(result)

    def _scan_file(self, path: Path, size: int) -> int | Path:
        """Return the id of the file's scan, or the path of a copy that is scanned instead."""
        try:
            file = self.files[path] = self._open_file(path)
            if (first_path := self._first_paths.setdefault(file.sha256, path)) != path:
                return first_path
            scan_id = self._create_scan(file)
            if not self._stop_event.is_set():
                self._run_scan(scan_id, path, size)
            return scan_id
        finally:
            # Skipped bytes leave the total, or they would distort the estimate of the time left.
            with self._lock:
                self._total_bytes -= size - self._counted_bytes.pop(path, 0)
                self._on_progress(self._scanned_bytes, self._total_bytes)

    def _create_scan(self, file: SourceFile) -> int:
        return self._scans.find_or_create_scan(
            self._gallery, file, self._rescan, self._restore_erased
        )

    def _run_scan(self, scan_id: int, path: Path, size: int) -> None:
        initial_progress = self._scans.get_scan_row(self._gallery, scan_id).progress
        remaining_bytes = max(self._total_bytes - self._scanned_bytes, size, 1)
        fair_share = math.ceil(CPU_COUNT * size / remaining_bytes)
        thread_count = min(max(fair_share, DEFAULT_THREAD_COUNT), _MAX_THREADS_PER_FILE)

        def report_progress(progress: float) -> None:
            file_bytes = round(size * max(progress - initial_progress, 0))
            with self._lock:
                self._scanned_bytes += file_bytes - self._counted_bytes.get(path, 0)
                self._counted_bytes[path] = file_bytes
                self._on_progress(self._scanned_bytes, self._total_bytes)

        self._runner.run_scan(scan_id, self._stop_event, path, report_progress, thread_count)
        if self._rescan:
            self._scans.replace_earlier_scans(self._gallery, scan_id)
