"""The output files of renders and proxies: one directory for each row of the store."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from facecone_service.db.database import Database
from facecone_service.db.repositories import renders
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.renders import PROXY_KINDS, RENDER_KINDS
from facecone_service.settings import Settings

MEDIA_TYPES = {".mp4": "video/mp4", ".jpg": "image/jpeg"}


@dataclass(frozen=True)
class RenderStorage:
    database: Database
    settings: Settings

    @property
    def retention_seconds(self) -> float:
        return self.settings.render_retention_days * 86_400

    def get_max_bytes(self, kind: str) -> int:
        """Return the limit on the total size of the outputs that share a limit with `kind`."""
        settings = self.settings
        return 10**6 * (
            settings.proxy_cache_mb if kind in PROXY_KINDS else settings.render_storage_mb
        )

    def get_output_path(self, render: Record) -> Path:
        return self.settings.renders_dir / str(render.id) / f"output{render.suffix}"

    def prepare_output_path(self, render: Record) -> Path:
        """Return the output's path in an empty directory. An interrupted attempt leaves files."""
        path = self.get_output_path(render)
        shutil.rmtree(path.parent, ignore_errors=True)
        self.settings.renders_dir.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        return path

    def enforce_limits(self) -> None:
        """Delete the expired renders, and the least recently used outputs above a size limit."""
        pools = (PROXY_KINDS, 0.0), (RENDER_KINDS, time.time() - self.retention_seconds)
        with self.database.begin_read() as uow:
            render_ids = [
                *renders.find_evictable_ids(uow, kinds, self.get_max_bytes(kinds[0]), min_used)
                for kinds, min_used in pools
            ]
        if render_ids:
            with self.database.begin_write() as uow:
                renders.delete_renders(uow, render_ids)
        self.remove_orphans()

    def remove_orphans(self) -> None:
        """Remove the files of deleted renders."""
        # A row precedes its directory, so reading them in this order spares every new directory.
        if directories := list(self.settings.renders_dir.glob("*/")):
            with self.database.begin_read() as uow:
                names = set(map(str, renders.list_render_ids(uow)))
            for directory in directories:
                if directory.name not in names:
                    shutil.rmtree(directory, ignore_errors=True)
