"""An in-process service with an empty store, for benchmarks that need no server."""

import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from facecone.arrays import FaceSet
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.schemas.galleries import DEFAULT_GALLERY
from facecone_service.schemas.matches import Match, SearchOptions
from facecone_service.schemas.tracks import Track
from facecone_service.services.container import Services
from facecone_service.services.enrollment import EnrollmentOptions
from facecone_service.services.import_batches import ImportItem
from facecone_service.settings import Settings
from facecone_service.source_file import SourceFile
from facecone_service.workers.scan_runner import ScanRunner


@dataclass(frozen=True)
class TemporaryGallery:
    services: Services
    record: GalleryRecord

    def import_people(self, people: Mapping[str, FaceSet]) -> None:
        items = (
            ImportItem(index, name, faces.vectors)
            for index, (name, faces) in enumerate(people.items())
        )
        assert self.services.imports.import_items(self.record, items).created == len(people)

    def enroll_person(self, name: str, paths: Iterable[Path]) -> None:
        """Duplicates are allowed, as LFW lists some people under two names."""
        files, options = list(map(SourceFile, paths)), EnrollmentOptions(allow_duplicate=True)
        self.services.enrollment.enroll_person(self.record, name, files, options=options)

    def count_people(self) -> int:
        return self.services.galleries.describe_gallery(self.record).people

    def identify_faces(self, faces: FaceSet) -> Match:
        return self.services.identification.identify_faces(self.record, faces, SearchOptions())

    def scan_file(self, path: Path) -> list[Track]:
        services = self.services
        scan_id = services.scans.find_or_create_scan(self.record, SourceFile(path), rescan=True)
        runner = ScanRunner(services.store, services.models, services.uploads)
        runner.run_scan(scan_id, threading.Event(), path)
        return services.scans.get_scan(self.record, scan_id).tracks


@contextmanager
def open_temporary_gallery() -> Iterator[TemporaryGallery]:
    """Yield the default gallery of a new SQLite store that uses the model sface."""
    with (
        tempfile.TemporaryDirectory() as directory,
        closing(Services(Settings(data_dir=Path(directory), model="sface"))) as services,
    ):
        services.upgrade.prepare_galleries()
        record = services.galleries.get_gallery(DEFAULT_GALLERY)
        assert record.model == "sface"
        yield TemporaryGallery(services, record)
