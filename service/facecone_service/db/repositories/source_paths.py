"""The local paths at which scanned content was last seen."""

import os
from collections.abc import Collection, Mapping
from itertools import batched
from pathlib import Path

from sqlalchemy import insert, select

from facecone_service.db.repositories.base import Repository
from facecone_service.db.serialization import group_rows
from facecone_service.db.tables import source_paths
from facecone_service.db.unit_of_work import BATCH_SIZE, Record
from facecone_service.source_file import decode_path, format_path


class SourcePathRepository(Repository):
    def record_paths(self, hash_by_path: Mapping[str, str]) -> None:
        """The keys are the file system's paths. Other methods use them as `format_path` gives."""
        values_by_path = {
            format_path(path): {"raw_path": os.fsencode(path), "source_hash": source_hash}
            for path, source_hash in hash_by_path.items()
        }
        self.delete_paths(values_by_path)
        if rows := [{"path": path, **values} for path, values in values_by_path.items()]:
            self._uow.execute(insert(source_paths).values(gallery_id=self._gallery_id), rows)

    def find_hash(self, path: str) -> str | None:
        """Return the hash of the content that `path` last held, if it is recorded."""
        query = select(source_paths.c.source_hash).filter_by(gallery_id=self._gallery_id, path=path)
        return self._uow.scalars(query).first()

    def delete_paths(self, paths: Collection[str]) -> None:
        in_gallery = source_paths.c.gallery_id == self._gallery_id
        for batch in batched(paths, BATCH_SIZE):
            self._uow.delete_rows(source_paths, in_gallery, source_paths.c.path.in_(batch))

    def get_paths(self, source_hashes: Collection[str]) -> dict[str, list[str]]:
        """Return the sorted paths of each content."""
        rows = self._read_rows(source_hashes)
        return {key: sorted(row.path for row in rows[key]) for key in source_hashes}

    def get_local_paths(self, source_hashes: Collection[str]) -> dict[str, list[Path]]:
        """Return the same paths in the form that opens the files, whatever their encoding."""
        rows = self._read_rows(source_hashes)
        return {
            key: sorted(decode_path(row.raw_path or row.path.encode()) for row in rows[key])
            for key in source_hashes
        }

    def _read_rows(self, source_hashes: Collection[str]) -> Mapping[str, list[Record]]:
        query = select(source_paths).where(source_paths.c.source_hash.in_(source_hashes))
        query = query.where(source_paths.c.gallery_id + 0 == self._gallery_id)
        return group_rows(self._uow.execute(query), "source_hash")
