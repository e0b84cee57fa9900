import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import insert, select, update

from facecone.errors import ConflictError, InvalidInputError
from facecone_service.db import backup_file, database, tables
from facecone_service.db.backup import restore_backup, write_backup
from facecone_service.schemas.access import NewKey
from facecone_service.schemas.galleries import NewGallery
from tests.support.api_client import assert_success, get_person_name, run_command, write_clip

VECTORS = dict(zip("ABC", np.random.default_rng(0).normal(size=(3, 1, 128)).tolist(), strict=True))


@pytest.fixture
def backup_path(tmp_path):
    return tmp_path / "50% of Monday?.backup"


@pytest.fixture(params=["sqlite", "postgresql"])
def server(request, monkeypatch, start_api):
    """A running server, parametrized by database dialect."""
    if request.param == "postgresql":
        monkeypatch.setenv("FACECONE_DATABASE_URL", request.getfixturevalue("postgres_url"))
    return start_api()


def add_person(api, name):
    api.import_people(**{name: VECTORS[name]})
    return int(api.list_items("people", name=name)[0]["id"])


def list_names(api):
    return [person["name"] for person in api.list_items("people")]


def identify_name(api, name):
    return get_person_name(api.identify_vectors(VECTORS[name]))


def execute_sql(api, statement):
    with api.services.database.begin_write() as uow:
        result = uow.execute(statement)
        return result.all() if statement.is_select else None


def replace_store(api, path, on_progress):
    restore_backup(api.services.store, api.services.uploads.path, path, True, None, on_progress)


def raise_disk_full(*_):
    raise OSError("No space left on device")


def test_restore_copies_every_table_from_sqlite_to_postgresql(
    api, start_api, backup_path, postgres_url, monkeypatch
):
    ada = api.enroll("Ada", 1)
    assert_success(api.patch(f"people/{ada['id']}", json={"metadata": {"desk": ["é", 4]}}))
    api.scan(write_clip(backup_path.with_name("door.mp4"), (1,)))
    deleted_id = add_person(api, "C")
    assert_success(api.delete(f"people/{deleted_id}"))
    run_command("backup", backup_path)
    monkeypatch.setenv("FACECONE_DATABASE_URL", postgres_url)
    run_command("restore", backup_path)
    postgres_api = start_api()
    for table in set(tables.metadata.sorted_tables) - {tables.galleries, tables.audit}:
        query = select(table).order_by(*table.primary_key)
        assert execute_sql(postgres_api, query) == execute_sql(api, query)
    assert get_person_name(postgres_api.identify(1)) == "Ada"
    assert add_person(postgres_api, "B") > deleted_id


def test_restore_updates_running_server_and_reuses_no_id(server, backup_path):
    first_id = add_person(server, "A")
    run_command("backup", backup_path)
    assert_success(server.delete(f"people/{first_id}"))
    second_id = add_person(server, "B")
    assert (identify_name(server, "A"), identify_name(server, "B")) == (None, "B")
    with pytest.raises(ConflictError, match="--replace"):
        run_command("restore", backup_path)
    run_command("restore", backup_path, "--replace", "--erased", "restore")
    assert (identify_name(server, "A"), identify_name(server, "B")) == ("A", None)
    assert add_person(server, "C") > second_id


def test_backup_excludes_concurrent_writes(server, start_api, backup_path):
    add_person(server, "A")
    other_server = start_api()
    write_backup(server.services.database, backup_path, lambda *_: add_person(other_server, "B"))
    assert list_names(server) == ["A", "B"]
    run_command("restore", backup_path, "--replace")
    assert (list_names(server), identify_name(server, "B")) == (["A"], None)


def test_restore_rolls_back_on_failure(server, backup_path):
    add_person(server, "A")
    run_command("backup", backup_path)
    add_person(server, "B")
    with pytest.raises(OSError):
        replace_store(
            server, backup_path, lambda count, total: count == total and raise_disk_full()
        )
    assert (list_names(server), identify_name(server, "B")) == (["A", "B"], "B")


def test_backup_is_private_atomic_and_overwrites_only_backups(api, tmp_path):
    (directory := tmp_path / "backups").mkdir()
    run_command("backup", backup_path := directory / "nightly")
    original_bytes = backup_path.read_bytes()
    with pytest.raises(OSError):
        write_backup(api.services.database, backup_path, raise_disk_full)
    assert (list(directory.iterdir()), backup_path.read_bytes()) == ([backup_path], original_bytes)
    run_command("backup", backup_path)
    assert backup_path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(ConflictError, match="not a backup"):
        run_command("backup", tmp_path / "data" / "facecone.db")


@pytest.mark.parametrize(
    ("corrupt_bytes", "message"),
    [
        (lambda _: b"", "not a facecone backup"),
        (lambda data: data[:68] + bytes(4) + data[72:], "not a facecone backup"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:-8192] + bytes(8192), "damaged"),
        (lambda data: data[:63] + b"\x09" + data[64:], "newer facecone"),
    ],
)
def test_restore_rejects_corrupt_file_with_cause(api, backup_path, corrupt_bytes, message):
    add_person(api, "A")
    run_command("backup", backup_path)
    backup_path.write_bytes(corrupt_bytes(backup_path.read_bytes()))
    with pytest.raises(InvalidInputError, match=message):
        run_command("restore", backup_path, "--replace")
    assert list_names(api) == ["A"]


def test_restore_rejects_newer_schema(api, backup_path):
    run_command("backup", backup_path)
    with closing(sqlite3.connect(backup_path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InvalidInputError, match="newer facecone"):
        run_command("restore", backup_path)


def test_restore_migrates_copy_of_older_backup(api, backup_path, tmp_path, monkeypatch):
    add_person(api, "A")
    run_command("backup", backup_path)
    original_bytes = backup_path.read_bytes()
    migrations_directory = shutil.copytree(database.MIGRATIONS_DIRECTORY, tmp_path / "migrations")
    (migrations_directory / "versions/later.py").write_text(
        "from alembic import op\n"
        f"revision, down_revision = 'later', {database.SCHEMA_REVISION!r}\n"
        "def upgrade(): op.execute(\"UPDATE people SET name = name || ' migrated'\")\n"
    )
    monkeypatch.setattr(database, "MIGRATIONS_DIRECTORY", migrations_directory)
    for module in (database, backup_file):
        monkeypatch.setattr(module, "SCHEMA_REVISION", "later")
    replace_store(api, backup_path, lambda *_: None)
    assert (list_names(api), backup_path.read_bytes()) == (["A migrated"], original_bytes)


def test_restore_preserves_key_requirement_revocations_and_audit_log(api, backup_path):
    execute_sql(api, insert(tables.keys).values(name="door", hash="0", scope="admin", created=1))
    run_command("backup", backup_path)
    add_person(api, "A")
    execute_sql(api, update(tables.keys).values(revoked=2))
    api.services.access.require_keys()
    run_command("restore", backup_path, "--replace")
    assert api.services.access.is_key_required()
    assert execute_sql(api, select(tables.keys.c.revoked)) == [(2,)]
    actions = execute_sql(api, select(tables.audit.c.action).order_by(tables.audit.c.id))
    assert actions[-3:] == [("backup",), ("import",), ("restore",)]


def test_restore_of_deleted_gallery_keeps_its_key_revoked(api, backup_path):
    gallery = api.services.galleries.create_gallery(NewGallery(name="door"))
    key = api.services.access.create_key(NewKey(name="old", gallery="door"))
    run_command("backup", backup_path)
    api.services.access.revoke_key(key.id)
    api.services.galleries.delete_gallery(gallery)
    run_command("restore", backup_path, "--replace", "--erased", "restore")
    response = api.get("/v1/galleries/door", headers={"Authorization": f"Bearer {key.secret}"})
    assert response.status_code == 401


def test_restore_fails_unfinished_scan_only_if_upload_is_missing(backup_path, tmp_path):
    run_command("backup", backup_path)
    (tmp_path / "data/uploads/present").touch()
    scan = {"gallery_id": 1, "source": "a.mp4", "source_hash": "", "created": 1, "state": "running"}
    with backup_file.create_backup_file(backup_path) as connection:
        gallery = dict.fromkeys(["name", "model", "weights", "stamp", "epoch"], "x")
        connection.execute(
            insert(tables.galleries), gallery | {"false_name_rate": 1, "fell_back": 0}
        )
        rows = [scan | {"width": 1, "height": 1, "upload": name} for name in ("present", "missing")]
        connection.execute(insert(tables.scans), rows)
    run_command("restore", backup_path)
    with closing(sqlite3.connect(tmp_path / "data/facecone.db")) as connection:
        stored_rows = connection.execute("SELECT state, upload FROM scans ORDER BY id").fetchall()
    assert stored_rows == [("queued", "present"), ("failed", None)]


def test_restore_purges_replaced_people_from_disk_and_redis(
    start_api, backup_path, redis_server, monkeypatch
):
    monkeypatch.setenv("FACECONE_REDIS_URL", redis_server.url)
    api = start_api()
    run_command("backup", backup_path)
    add_person(api, "A")
    assert identify_name(api, "A") == "A" and redis_server.client.keys()
    run_command("restore", backup_path, "--replace")
    assert not redis_server.client.keys()
    vector = np.array(VECTORS["A"], "<f4").tobytes()[:32]
    paths = api.services.settings.data_dir.glob("facecone.db*")
    assert not any(vector in path.read_bytes() for path in paths if "shm" not in path.name)
