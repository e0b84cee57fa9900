"""Builds the service objects of one process."""

import threading
from functools import cached_property
from typing import Any, cast

from threadpoolctl import threadpool_limits

from facecone_service.db.database import open_database
from facecone_service.db.gallery_store import GalleryStore
from facecone_service.services.models import ModelLoader
from facecone_service.services.uploads import UploadDirectory
from facecone_service.settings import Settings
lazy from facecone_service.db.cache import FeatureCache
lazy from facecone_service.services.access import AccessService
lazy from facecone_service.services.analysis import AnalysisService
lazy from facecone_service.services.appearances import AppearanceService
lazy from facecone_service.services.cameras import CameraService
lazy from facecone_service.services.corrections import CorrectionService
lazy from facecone_service.services.enrollment import EnrollmentService
lazy from facecone_service.services.erasure import ErasureService
lazy from facecone_service.services.events import EventService
lazy from facecone_service.services.export import ExportService
lazy from facecone_service.services.extraction import FaceExtractor
lazy from facecone_service.services.galleries import GalleryService
lazy from facecone_service.services.groups import GroupService
lazy from facecone_service.services.history import HistoryService
lazy from facecone_service.services.identification import IdentificationService
lazy from facecone_service.services.imports import ImportService
lazy from facecone_service.services.libraries import LibraryService
lazy from facecone_service.services.library_sync import LibrarySyncService
lazy from facecone_service.services.model_changes import ModelChangeService
lazy from facecone_service.services.originals import OriginalService
lazy from facecone_service.services.people import PersonService
lazy from facecone_service.services.person_split import PersonSplitService
lazy from facecone_service.services.playback import PlaybackService
lazy from facecone_service.services.redaction import RedactionService
lazy from facecone_service.services.reels import ReelService
lazy from facecone_service.services.reindex import ReindexService
lazy from facecone_service.services.rematching import ArchiveStore
lazy from facecone_service.services.render_storage import RenderStorage
lazy from facecone_service.services.renderer import Renderer
lazy from facecone_service.services.renders import RenderService
lazy from facecone_service.services.scan_uploads import ScanUploadService
lazy from facecone_service.services.scans import ScanService
lazy from facecone_service.services.screen_time import ScreenTimeService
lazy from facecone_service.services.subjects import SubjectService
lazy from facecone_service.services.track_enrollment import TrackEnrollmentService
lazy from facecone_service.services.track_search import TrackSearchService
lazy from facecone_service.services.tracks import TrackService
lazy from facecone_service.services.upgrade import UpgradeService
lazy from facecone_service.services.webhooks import WebhookService

_CONSTRUCTION_LOCK = threading.RLock()


class _locked_cached_property[Value](cached_property[Value]):
    """Concurrent first accesses share one value, which matters if it holds locks."""

    def __get__(self, instance: Any, owner: type | None = None) -> Value:  # type: ignore[override]
        with _CONSTRUCTION_LOCK:
            return cast(Value, super().__get__(instance, owner))


class Services:
    """Opens the store, migrating it if needed. Only entry points hold this container.

    A service is imported and constructed on first use, so that a command loads only its own.
    """

    def __init__(self, settings: Settings, models: ModelLoader | None = None) -> None:
        threadpool_limits(1)  # requests and scans run in parallel, each on one core
        self.settings = settings
        self.models = models or ModelLoader(settings)
        self.database = open_database(settings)
        redis_url = settings.redis_url and settings.redis_url.get_secret_value()
        cache = FeatureCache(redis_url, settings.cache_seconds) if redis_url else None
        self.store = GalleryStore(self.database, cache, self.models.load_calibration)
        self.uploads = UploadDirectory(settings.uploads_dir, self.database)  # creates it
        self.database.on_purge = lambda: self.render_storage.remove_orphans()
        if settings.api_key:
            self.access.require_keys()

    def close(self) -> None:
        self.store.close()

    @_locked_cached_property
    def archive(self) -> ArchiveStore:
        return ArchiveStore(self.store)

    @_locked_cached_property
    def extractor(self) -> FaceExtractor:
        return FaceExtractor(self.models)

    @_locked_cached_property
    def analysis(self) -> AnalysisService:
        return AnalysisService(self.models, self.extractor)

    @_locked_cached_property
    def access(self) -> AccessService:
        return AccessService(self.database, self.settings.api_key)

    @_locked_cached_property
    def galleries(self) -> GalleryService:
        return GalleryService(self.store, self.models, self.uploads, self.settings.model)

    @_locked_cached_property
    def reindex(self) -> ReindexService:
        return ReindexService(self.store, self.models)

    @_locked_cached_property
    def model_changes(self) -> ModelChangeService:
        return ModelChangeService(self.store, self.models, self.reindex)

    @_locked_cached_property
    def upgrade(self) -> UpgradeService:
        return UpgradeService(
            self.galleries, self.reindex, self.store, self.models, self.settings.model
        )

    @_locked_cached_property
    def people(self) -> PersonService:
        return PersonService(self.store)

    @_locked_cached_property
    def enrollment(self) -> EnrollmentService:
        return EnrollmentService(self.store, self.extractor)

    @_locked_cached_property
    def imports(self) -> ImportService:
        return ImportService(self.store)

    @_locked_cached_property
    def erasure(self) -> ErasureService:
        return ErasureService(self.store, self.archive)

    @_locked_cached_property
    def identification(self) -> IdentificationService:
        return IdentificationService(self.store, self.extractor)

    @_locked_cached_property
    def subjects(self) -> SubjectService:
        return SubjectService(self.store, self.people, self.enrollment, self.erasure)

    @_locked_cached_property
    def scans(self) -> ScanService:
        return ScanService(self.store, self.archive, self.uploads)

    @_locked_cached_property
    def scan_uploads(self) -> ScanUploadService:
        return ScanUploadService(self.store, self.scans, self.uploads)

    @_locked_cached_property
    def originals(self) -> OriginalService:
        return OriginalService(self.store, self.settings)

    @_locked_cached_property
    def render_storage(self) -> RenderStorage:
        return RenderStorage(self.database, self.settings)

    @_locked_cached_property
    def playback(self) -> PlaybackService:
        return PlaybackService(self.store, self.render_storage, self.originals)

    @_locked_cached_property
    def renders(self) -> RenderService:
        renderer = Renderer(
            self.store,
            self.scans,
            self.originals,
            self.appearances,
            self.export,
            self.reels,
            self.redaction,
        )
        return RenderService(self.store, self.render_storage, renderer)

    @_locked_cached_property
    def libraries(self) -> LibraryService:
        return LibraryService(self.store, self.scans, self.settings)

    @_locked_cached_property
    def library_sync(self) -> LibrarySyncService:
        return LibrarySyncService(self.store, self.scans, self.settings)

    @_locked_cached_property
    def tracks(self) -> TrackService:
        return TrackService(self.archive)

    @_locked_cached_property
    def track_search(self) -> TrackSearchService:
        return TrackSearchService(self.archive, self.extractor)

    @_locked_cached_property
    def appearances(self) -> AppearanceService:
        return AppearanceService(self.archive)

    @_locked_cached_property
    def screen_time(self) -> ScreenTimeService:
        return ScreenTimeService(self.archive)

    @_locked_cached_property
    def corrections(self) -> CorrectionService:
        return CorrectionService(self.store)

    @_locked_cached_property
    def track_enrollment(self) -> TrackEnrollmentService:
        return TrackEnrollmentService(self.archive, self.models)

    @_locked_cached_property
    def person_split(self) -> PersonSplitService:
        return PersonSplitService(self.store, self.track_enrollment)

    @_locked_cached_property
    def history(self) -> HistoryService:
        return HistoryService(self.archive)

    @_locked_cached_property
    def groups(self) -> GroupService:
        return GroupService(self.store, self.archive, self.track_enrollment)

    @_locked_cached_property
    def export(self) -> ExportService:
        return ExportService(self.store, self.tracks, self.appearances)

    @_locked_cached_property
    def reels(self) -> ReelService:
        return ReelService(self.store, self.appearances, self.originals)

    @_locked_cached_property
    def cameras(self) -> CameraService:
        return CameraService(self.store)

    @_locked_cached_property
    def events(self) -> EventService:
        return EventService(self.store, self.archive)

    @_locked_cached_property
    def webhooks(self) -> WebhookService:
        return WebhookService(self.store)

    @_locked_cached_property
    def redaction(self) -> RedactionService:
        return RedactionService(self.store, self.models)
