"""Writes a copy of a photo or video in which faces are obscured. It stores nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from facecone.atomic_write import replace_atomically
from facecone.errors import ConflictError
from facecone.media import Media, open_media
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.content_corrections import ContentCorrectionRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.serialization import decode_boxes
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.redaction import RedactionOptions
from facecone_service.services.models import ModelLoader
from facecone_service.source_file import SourceFile
from facecone_service.text import parse_id
lazy from facecone.media.video_writer import check_output_suffix
lazy from facecone.redaction import FrameMasks, RedactionPolicy, Redactor, check_model_supported
lazy from facecone.redaction.tracklets import FootageAnalysis


@dataclass(frozen=True)
class RedactionService:
    store: GalleryStore
    models: ModelLoader

    def check_options(self, gallery: GalleryRecord, options: RedactionOptions) -> None:
        """Raise `unknown_person` or `unsupported_model` if no file can be redacted this way."""
        check_model_supported(self.models.load_card(gallery.model))
        with self.store.begin_read(gallery) as uow:
            _resolve_person_ids(uow, options.keep + options.hide)

    def write_redacted_copy(
        self,
        gallery: GalleryRecord,
        path: Path,
        options: RedactionOptions,
        output_path: Path,
        on_progress: Callable[[int, int], None] = lambda completed, total: None,
    ) -> list[str]:
        """Replace `output_path`, whose suffix selects the format, atomically. Return warnings.

        Raises:
            InvalidInputError: `bad_format`, `damaged_media`, or an error of `check_options`.
            ConflictError: `file_exists`, if `output_path` is the file at `path`.
        """
        self.check_options(gallery, options)
        model = self.models.load_gallery_model(gallery)
        with open_media(path) as media:
            check_output_suffix(output_path, media, path.name)
            if output_path.exists() and output_path.samefile(path):
                raise ConflictError(
                    "file_exists", f"{output_path} is the input: choose another name"
                )
            redactor = Redactor(model, media, path, on_progress)
            with replace_atomically(output_path) as temporary_path:
                analysis = redactor.analyze_frames(should_embed=bool(options.keep or options.hide))
                redactor.write_copy(
                    temporary_path, self.build_masks(gallery, path, options, analysis)
                )
            return _warn_of_omitted_streams(media, path.name)

    def build_masks(
        self,
        gallery: GalleryRecord,
        path: Path,
        options: RedactionOptions,
        analysis: FootageAnalysis,
    ) -> FrameMasks:
        """Decide which faces of the file's `analysis` are hidden."""
        if not (options.keep or options.hide):
            return FrameMasks(analysis)
        source_hash = SourceFile(path).sha256
        with self.store.begin_read(gallery) as uow:
            policy = RedactionPolicy(
                uow.create_pipeline(),
                keep_ids=_resolve_person_ids(uow, options.keep),
                hide_ids=_resolve_person_ids(uow, options.hide),
            )
            visible_spans = policy.find_visible_spans(analysis.tracklets)
            corrections = ContentCorrectionRepository(uow).find_by_content(source_hash)
        trajectories = [
            decode_boxes(row.boxes) for row in corrections if _requires_hiding(row, policy)
        ]
        return FrameMasks(analysis, visible_spans, trajectories)


def _resolve_person_ids(uow: GalleryUnitOfWork, public_ids: list[str]) -> frozenset[int]:
    people = PersonRepository(uow)
    return frozenset(people.get_row(parse_id(public_id, "person")).id for public_id in public_ids)


def _requires_hiding(correction: Record, policy: RedactionPolicy) -> bool:
    """A correction never reveals a face: its track may contain an identity switch."""
    if policy.hide_ids:
        return bool(correction.is_person) and correction.person_id in policy.hide_ids
    return bool(correction.is_person) != (correction.person_id in policy.keep_ids)


def _warn_of_omitted_streams(media: Media, name: str) -> list[str]:
    stream_count = len(media.list_streams())
    warning = f"{name} has {stream_count} video streams: the copy contains only the largest"
    return [warning] if stream_count > 1 else []
