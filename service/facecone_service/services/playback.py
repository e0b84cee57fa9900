"""Gives browsers a scan's original, or a proxy of what they cannot play."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from facecone.errors import NotFoundError, UnavailableError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.renders import RenderRepository, update_render
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.renders import Playback
from facecone_service.services.originals import OriginalService
from facecone_service.services.render_storage import MEDIA_TYPES, RenderStorage
from facecone_service.services.renderer import RenderPlan
from facecone_service.services.renders import ServedFile, build_status_fields, queue_render

RETRY_DELAY_SECONDS = 60.0
"""How long a proxy's failure is reported, before a request starts it again."""
USE_RESOLUTION_SECONDS = 5.0
"""A proxy's time of last use is written at most this often."""
_MAX_REMUX_FRACTION = 0.25
"""Of the cache's size. A remux is as large as its original, and a transcode much smaller."""
_MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class PlaybackService:
    """Each method takes a scan's row, and raises `original_unavailable` as `locate_file` does."""

    store: GalleryStore
    storage: RenderStorage
    originals: OriginalService

    def locate_original(self, gallery: GalleryRecord, scan: Record) -> ServedFile:
        path, support = self.originals.probe_file(gallery, scan)
        return ServedFile(path, support.media_type, _get_file_name(scan))

    def prepare_playback(self, gallery: GalleryRecord, scan: Record, force_proxy: bool) -> Playback:
        """Describe the original if browsers play it. Otherwise queue its proxy, if it has none."""
        path, support = self.originals.probe_file(gallery, scan)
        # A browser stops at the first frame that it cannot decode.
        is_intact = not scan.warnings and scan.state != "failed"
        if support.is_playable and is_intact and not force_proxy:
            return Playback(
                state="done",
                progress=1,
                warnings=[],
                error=None,
                media_type=support.media_type,
                is_proxy=False,
            )
        if not (proxy := self._use_proxy(gallery, scan)):
            kind, suffix = ("photo_proxy", ".jpg") if support.is_photo else ("video_proxy", ".mp4")
            is_small = path.stat().st_size <= _MAX_REMUX_FRACTION * self.storage.get_max_bytes(kind)
            allow_remux = is_intact and is_small and not support.is_playable
            options = {"scan_id": scan.id, "allow_remux": allow_remux}
            proxy = self._queue_proxy(gallery, scan, kind, options, suffix)
        return Playback(**build_status_fields(proxy), is_proxy=True)

    def locate_proxy(self, gallery: GalleryRecord, scan: Record) -> ServedFile:
        """Raise `proxy_unavailable` unless the scan's proxy is done."""
        self.originals.locate_file(gallery, scan.id)
        proxy = self._use_proxy(gallery, scan)
        if not proxy or proxy.state != "done":
            detail = f"Scan {scan.id} has no finished proxy: request its playback"
            raise NotFoundError("proxy_unavailable", detail)
        name = f"scan-{scan.id}-proxy{proxy.suffix}"
        return ServedFile(self.storage.get_output_path(proxy), MEDIA_TYPES[proxy.suffix], name)

    def _use_proxy(self, gallery: GalleryRecord, scan: Record) -> Record | None:
        """Return the content's proxy unless it is stale, and mark it as recently used."""
        with self.store.begin_read(gallery) as uow:
            proxy = RenderRepository(uow).find_proxy_row(scan.source_hash)
        if not proxy or self._is_stale(proxy):
            return None
        if proxy.state != "failed" and time.time() - proxy.used > USE_RESOLUTION_SECONDS:
            with suppress(UnavailableError), self.store.database.begin_write() as write_uow:
                update_render(write_uow, proxy.id, used=time.time())  # the disk may be full
        return proxy

    def _queue_proxy(
        self, gallery: GalleryRecord, scan: Record, kind: str, options: object, suffix: str
    ) -> Record:
        with self.store.begin_write(gallery) as uow:  # its lock serializes concurrent requests
            renders = RenderRepository(uow)
            while not (proxy := renders.find_proxy_row(scan.source_hash)) or self._is_stale(proxy):
                renders.delete_proxy(scan.source_hash)
                queue_render(uow, kind, options, RenderPlan(suffix, [scan.source_hash]))
            return proxy

    def _is_stale(self, proxy: Record) -> bool:
        if proxy.state == "failed":
            return bool(time.time() - proxy.used > RETRY_DELAY_SECONDS)
        return proxy.state == "done" and not self.storage.get_output_path(proxy).is_file()


def _get_file_name(scan: Record) -> str:
    """Return the last component of the scan's `source`, which an upload's sender chose."""
    name = PurePosixPath(scan.source.replace("\\", "/")).name[-_MAX_NAME_LENGTH:]
    return name.lstrip(". ") or f"scan-{scan.id}"
