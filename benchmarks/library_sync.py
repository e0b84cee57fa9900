"""Times `facecone library sync` on a library of unchanged files, and counts the files it opens.

Each file is a distinct photo, which a first sync queues. The benchmark then stores a finished scan
without tracks for each, instead of scanning it. An audit hook counts the opens.

Usage: python -m benchmarks.library_sync [--files 50000]
"""

import argparse
import hashlib
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PIL import Image

from benchmarks.targets import Targets
from benchmarks.temporary_gallery import TemporaryGallery, open_temporary_gallery
from benchmarks.timing import measure_seconds
from facecone_service.db.repositories.library_files import LibraryFileRepository
from facecone_service.db.repositories.scans import ScanRepository

TARGET_SECONDS = 10
FILES_PER_DIRECTORY = 100
RUN_COUNT = 3
AUDITED_COMMAND = """
import os, sys
from facecone_service.cli import main

def report_open(event, arguments, directory=os.environ["LIBRARY_DIRECTORY"]):
    if event == "open" and directory in str(arguments[0]):
        print("opened", file=sys.stderr)

sys.addaudithook(report_open)
main()
"""


def write_photos(directory: Path, file_count: int) -> dict[str, str]:
    """Return the hash of each path."""
    Image.new("RGB", (64, 64)).save(jpeg := io.BytesIO(), "JPEG")
    hash_by_path = {}
    for index in range(file_count):
        path = directory / f"{index // FILES_PER_DIRECTORY:04}" / f"{index}.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content := jpeg.getvalue() + str(index).encode())
        hash_by_path[str(path)] = hashlib.sha256(content).hexdigest()
    return hash_by_path


def store_finished_scans(gallery: TemporaryGallery, hash_by_path: dict[str, str]) -> None:
    with gallery.services.store.begin_write(gallery.record) as uow:
        files, scans = LibraryFileRepository(uow), ScanRepository(uow)
        for row in files.find_rows():
            source_hash = hash_by_path[source := os.fsdecode(row.path)]
            values = {"source_hash": source_hash, "state": "done"}
            scans.insert_row(**values, source=source, created=time.time(), width=64, height=64)
            files.update_row(row.id, **values)


def run_sync(gallery: TemporaryGallery, directory: Path) -> tuple[float, float, int, int]:
    """Return a new process's duration, CPU seconds, count of opens, and count of finished files."""
    environment = os.environ | {
        "FACECONE_DATA_DIR": str(gallery.services.settings.data_dir),
        "FACECONE_LIBRARY_STABLE_SECONDS": "0",
        "LIBRARY_DIRECTORY": str(directory),
    }
    command = [sys.executable, "-c", AUDITED_COMMAND, "library", "sync", "--json"]
    initial_usage, start_time = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    seconds, usage = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_seconds = usage.ru_utime + usage.ru_stime - initial_usage.ru_utime - initial_usage.ru_stime
    done_count = json.loads(process.stdout)[0]["files"]["done"]
    return seconds, cpu_seconds, process.stderr.count("opened"), done_count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    file_count = parser.parse_args().files
    with (
        tempfile.TemporaryDirectory() as name,
        open_temporary_gallery() as gallery,
        Targets() as targets,
    ):
        directory, services = Path(name).resolve(), gallery.services
        hash_by_path = write_photos(directory, file_count)
        library_id = int(services.libraries.add_library(gallery.record, directory, False).id)
        seconds = measure_seconds(services.library_sync.sync_library, gallery.record, library_id)
        print(f"The first sync queued {file_count:,} files in {seconds:.1f} s")
        store_finished_scans(gallery, hash_by_path)
        seconds = measure_seconds(services.libraries.get_library, gallery.record, library_id)
        print(f"Counting the files by state took {seconds * 1000:.0f} ms")
        for _ in range(RUN_COUNT):
            seconds, cpu_seconds, open_count, done_count = run_sync(gallery, directory)
            targets.check(
                seconds < TARGET_SECONDS and open_count == 0 and done_count == file_count,
                f"{done_count:,} unchanged files: {seconds:.1f} s with startup "
                f"({cpu_seconds:.1f} s of CPU), {open_count} files opened",
            )
        os.utime(next(iter(hash_by_path)))
        open_count = run_sync(gallery, directory)[2]
        targets.check(open_count > 0, f"control, with one touched file: {open_count} opens")


if __name__ == "__main__":
    main()
