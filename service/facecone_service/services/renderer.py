"""Validates and writes each kind of render."""

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facecone.errors import ConflictError, NotFoundError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.export import ExportQuery, ReelOptions
from facecone_service.schemas.renders import NewRender, RedactionRequest
from facecone_service.services.appearances import AppearanceService
from facecone_service.services.export import ExportService
from facecone_service.services.export_sources import build_no_appearances_error, group_by_video
from facecone_service.services.originals import OriginalService
from facecone_service.services.redaction import RedactionService
from facecone_service.services.reels import ReelService
from facecone_service.services.scans import ScanService
from facecone_service.text import parse_id
lazy from facecone.annotation import write_annotated_copy
lazy from facecone.media.proxy import write_proxy

type ProgressCallback = Callable[[float, float], None]
"""Takes the completed and the total amount of work."""


@dataclass(frozen=True)
class RenderPlan:
    suffix: str
    """That of the output file."""
    source_hashes: Collection[str]
    """The content that is read. The render is erased with it."""
    person_ids: Collection[int] = ()
    """The people that the request names. The render is erased with any of them."""


@dataclass(frozen=True)
class Renderer:
    store: GalleryStore
    scans: ScanService
    originals: OriginalService
    appearances: AppearanceService
    export: ExportService
    reels: ReelService
    redaction: RedactionService

    def plan_render(self, gallery: GalleryRecord, request: NewRender) -> RenderPlan:
        """Raise the error that would fail the render, if it is known without decoding."""
        if isinstance(options := request.options, ReelOptions):
            return self._plan_reel(gallery, options)
        scan = self._get_scan(gallery, options.scan_id)
        if isinstance(options, RedactionRequest):
            self.redaction.check_options(gallery, options)
            person_ids = _parse_person_ids([*options.keep, *options.hide])
        elif scan.state == "done":
            person_ids = _parse_person_ids([options.person_id])
        else:
            detail = f"Scan {scan.id} has no final tracks to draw, as its state is {scan.state}"
            raise ConflictError("scan_not_done", detail)
        _, support = self.originals.probe_file(gallery, scan)
        return RenderPlan(".jpg" if support.is_photo else ".mp4", [scan.source_hash], person_ids)

    def write_render(
        self,
        gallery: GalleryRecord,
        request: NewRender,
        target: Path,
        on_progress: ProgressCallback,
    ) -> list[str]:
        """Write the output to `target`, and return the warnings."""
        if isinstance(options := request.options, ReelOptions):
            return self.reels.write_reel(gallery, options, target, on_progress)
        scan = self._get_scan(gallery, options.scan_id)
        path = self.originals.locate_file(gallery, scan.id)
        if isinstance(options, RedactionRequest):
            warnings = self.redaction.write_redacted_copy(
                gallery, path, options, target, on_progress
            )
        else:
            query = ExportQuery(scan_id=options.scan_id, person_id=options.person_id)
            annotations = self.export.export_annotations(gallery, query)
            warnings = write_annotated_copy(path, target, annotations, on_progress=on_progress)
        # A kept upload's file has a random name.
        return [warning.replace(path.name, scan.source, 1) for warning in warnings]

    def write_proxy(
        self,
        gallery: GalleryRecord,
        options: Mapping[str, Any],
        target: Path,
        on_progress: ProgressCallback,
    ) -> list[str]:
        scan = self.scans.get_scan_row(gallery, options["scan_id"])
        path = self.originals.locate_file(gallery, scan.id)
        return write_proxy(path, scan.source, target, options["allow_remux"], on_progress)

    def _plan_reel(self, gallery: GalleryRecord, options: ReelOptions) -> RenderPlan:
        appearances = self.appearances.iterate_appearances(gallery, options)
        videos, warnings = group_by_video(self.store, gallery, appearances)
        if not videos:
            raise build_no_appearances_error(warnings)
        if not any(self._is_available(gallery, video.scan) for video in videos):
            raise NotFoundError("original_unavailable", "Every original of the reel is unavailable")
        person_ids = _parse_person_ids([*options.all, *options.any, *options.none])
        return RenderPlan(".mp4", {video.scan.source_hash for video in videos}, person_ids)

    def _is_available(self, gallery: GalleryRecord, scan: Record) -> bool:
        with suppress(NotFoundError):
            return bool(self.originals.locate_file(gallery, scan.id))
        return False

    def _get_scan(self, gallery: GalleryRecord, scan_id: str) -> Record:
        return self.scans.get_scan_row(gallery, parse_id(scan_id, "scan"))


def _parse_person_ids(public_ids: Iterable[str | None]) -> set[int]:
    return {parse_id(public_id, "person") for public_id in public_ids if public_id is not None}
