"""Exports tracks and appearances as text, or tracks as annotations on a copy of their file."""

from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from facecone.errors import InvalidInputError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.scans import ScanRepository
from facecone_service.schemas.appearances import AppearanceFilter
from facecone_service.schemas.export import ExportQuery
from facecone_service.schemas.tracks import Track, TrackFilter
from facecone_service.services.appearances import AppearanceService
from facecone_service.services.export_formats import TRACK_FORMATTERS, format_label
from facecone_service.services.tracks import TrackService
from facecone_service.text import parse_id
lazy from facecone.annotation import TrackAnnotation
lazy from facecone_service.services.export_appearances import AppearanceExporter

_TRACKS_PER_CHUNK = 500
_TRACK_OPTIONS = TrackFilter.model_fields.keys() | {"format", "any"}
_SUBTITLE_OPTIONS = AppearanceFilter.model_fields.keys() | {"format", "person_id"}
_TIMELINE_OPTIONS = _SUBTITLE_OPTIONS | {"layout", "frame_rate"}


class ExportDocument(NamedTuple):
    chunks: Iterator[bytes]
    """UTF-8."""
    warnings: list[str]


@dataclass(frozen=True)
class ExportService:
    store: GalleryStore
    tracks: TrackService
    appearances: AppearanceService

    def export_text(self, gallery: GalleryRecord, query: ExportQuery) -> ExportDocument:
        """An invalid request raises before the first chunk."""
        if query.format in ("vtt", "srt") and not query.scan_id:
            detail = f"The format {query.format} needs a scan: give its id"
            raise InvalidInputError("scan_needed", detail)
        if format_tracks := TRACK_FORMATTERS.get(query.format):
            fragments = format_tracks(self._read_tracks(gallery, query))
            chunks = iter(lambda: "".join(islice(fragments, _TRACKS_PER_CHUNK)).encode(), b"")
            return ExportDocument(chunks, [])
        _check_options(query, _SUBTITLE_OPTIONS if query.format == "srt" else _TIMELINE_OPTIONS)
        self._record_export(gallery, query)
        exporter = AppearanceExporter(self.store, self.appearances)
        text, warnings = exporter.format_document(gallery, query)
        return ExportDocument(iter([text.encode()]), warnings)

    def export_annotations(
        self, gallery: GalleryRecord, query: ExportQuery
    ) -> list[TrackAnnotation]:
        """Return the label and the boxes to draw for each matching track."""
        return [
            TrackAnnotation(
                format_label(track),
                self.tracks.get_boxes(gallery, int(track.id)),
                bool(track.person),
            )
            for track in self._read_tracks(gallery, query)
        ]

    def _read_tracks(self, gallery: GalleryRecord, query: ExportQuery) -> Iterator[Track]:
        _check_options(query, _TRACK_OPTIONS)
        person_ids = query.selected_person_ids
        only_id = person_ids[0] if len(person_ids) == 1 else None
        filters = query.model_copy(update={"person_id": only_id})
        tracks = self.tracks.iterate_tracks(gallery, filters)
        first_track = list(islice(tracks, 1))  # a started stream can no longer report an error
        self._record_export(gallery, query)
        return (
            track
            for track in chain(first_track, tracks)
            if len(person_ids) <= 1 or (track.person and track.person.id in person_ids)
        )

    def _record_export(self, gallery: GalleryRecord, query: ExportQuery) -> None:
        with self.store.begin_write(gallery) as uow:
            if query.scan_id:
                ScanRepository(uow).get_row(parse_id(query.scan_id, "scan"))
            record_action(uow, "export", query.scan_id)


def _check_options(query: ExportQuery, supported_names: Set[str]) -> None:
    """Raise `bad_option` rather than ignore a filter."""
    if names := query.model_dump(exclude_defaults=True).keys() - supported_names:
        detail = f"{min(names)} does not apply to this format"
        raise InvalidInputError("bad_option", detail)
