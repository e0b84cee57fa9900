import os
import time

import pytest
from sqlalchemy import update

from facecone_service.db.tables import tracks
from facecone_service.workers import maintenance
from tests.support.api_client import assert_success, wait_until, write_clip
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


@pytest.fixture(autouse=True)
def short_interval(monkeypatch):
    monkeypatch.setattr(maintenance, "INTERVAL_SECONDS", 0.05)


def list_upload_names(api):
    return [path.name for path in api.services.settings.uploads_dir.iterdir()]


def test_maintenance_removes_orphaned_upload_but_not_one_being_received(api):
    uploads_directory = api.services.settings.uploads_dir
    for name in ("receiving", "orphan"):
        (uploads_directory / name).touch()
    os.utime(uploads_directory / "orphan", (0, 0))
    wait_until(lambda: list_upload_names(api) == ["receiving"])


def test_queued_upload_is_removed_with_its_gallery(start_api, redis_server):
    api = start_api(broker_url=redis_server.url)
    assert_success(api.post("/v1/galleries", json={"name": "videos"}))
    photo = encode_jpeg(compose_scene(load_orl_face(1, 7)))
    assert_success(api.post("/v1/galleries/videos/scans", files={"file": photo}))
    time.sleep(10 * maintenance.INTERVAL_SECONDS)
    assert list_upload_names(api)
    assert_success(api.delete("/v1/galleries/videos"))
    wait_until(lambda: not list_upload_names(api), 10)


def test_maintenance_deletes_only_expired_tracks(api, tmp_path):
    scan = api.scan(write_clip(tmp_path / "a.mp4", (1,), (2,), (3,)))
    expired, unexpired, permanent = scan["tracks"]
    with api.services.database.begin_write() as uow:
        for track, expiry_time in ((expired, time.time()), (unexpired, time.time() + 999)):
            uow.execute(update(tracks).filter_by(id=int(track["id"])), {"expires": expiry_time})
    scan_path = f"scans/{scan['id']}"
    wait_until(lambda: assert_success(api.get(scan_path))["tracks"] == [unexpired, permanent])
