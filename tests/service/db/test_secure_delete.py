import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import delete, select

from facecone_service.db import secure_delete, tables
from facecone_service.services.import_batches import ImportItem
from tests.support.api_client import assert_success, wait_until, write_clip


def find_on_disk(api, byte_strings):
    """Return the `byte_strings` that occur in any file of the data directory."""
    paths = api.services.settings.data_dir.rglob("*")
    content = b"".join(path.read_bytes() for path in paths if path.is_file())
    return [byte_string for byte_string in byte_strings if byte_string in content]


def test_delete_person_leaves_no_data_on_disk(api, tmp_path):
    ada = api.enroll("Ada Quillfeather", 1)
    api.scan(write_clip(tmp_path / "a.mp4", (1,)))
    with api.services.database.begin_read() as uow:
        faces = uow.execute(select(tables.faces)).all()
        template = uow.scalar(select(tables.templates.c.template))
    fragments = [b"Quillfeather", b"quillfeather", template[20:60]]
    fragments += [*(face.embedding[:32], face.crop[-80:-40]) for face in faces]
    assert len(find_on_disk(api, fragments)) > len(fragments) // 2
    assert_success(api.delete(f"people/{ada['id']}", params={"tracks": "erase"}))
    assert find_on_disk(api, fragments) == []


@pytest.mark.parametrize("is_large", [False, True])
def test_vacuum_removes_row_copies_from_rebalanced_pages(api, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(secure_delete, "MAX_IMMEDIATE_VACUUM_BYTES", 0)
    services, rng = api.services, np.random.default_rng(0)
    names = [f"{rng.integers(10**12)}-name" for _ in range(1500)]
    vectors = rng.normal(size=(len(names), 1, 128)).astype("<f4")
    gallery = services.galleries.get_gallery("default")
    services.imports.import_items(
        gallery, map(ImportItem, range(len(names)), names, vectors, strict=True)
    )
    deleted_indices = rng.permutation(len(names))[:900]
    fragments = [*(names[i].encode(), vectors[i].tobytes()[:24]) for i in deleted_indices]

    with services.store.begin_write(gallery) as uow:
        for index in deleted_indices[1:]:
            uow.execute(delete(tables.people).filter_by(name=names[index]))
    person_id = services.people.find_person_id(gallery, names[deleted_indices[0]])
    assert_success(api.delete(f"people/{person_id}"))
    if is_large:
        monkeypatch.setattr(secure_delete, "MIN_VACUUM_INTERVAL_SECONDS", 0)
        assert find_on_disk(api, fragments)
        secure_delete.SecureDeleter(services.database.engine).run_deferred_work()
    assert find_on_disk(api, fragments) == []


def test_delete_person_defers_wal_truncation_during_long_read(api):
    ada = api.enroll("Ada Quillfeather", 1)
    database_path = api.services.settings.data_dir / "facecone.db"
    with closing(sqlite3.connect(database_path, isolation_level=None)) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM people").fetchall()
        assert_success(api.delete(f"people/{ada['id']}"))
        assert find_on_disk(api, [b"Quillfeather"])
    wait_until(lambda: not find_on_disk(api, [b"Quillfeather"]))
