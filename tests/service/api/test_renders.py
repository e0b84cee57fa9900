import io
import sqlite3
import threading
from contextlib import closing

import pytest

from facecone.media import open_media
from facecone_service import limits
from facecone_service.db import tables
from facecone_service.services.renderer import Renderer
from facecone_service.settings import Settings
from facecone_service.workers import render_worker
from tests.support.api_client import (
    assert_success,
    parse_problem,
    run_command,
    start_client,
    wait_until,
    write_clip,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def upload_file(api, content, keep=True):
    query = {"wait": True, "keep": keep}
    return assert_success(api.post("scans", params=query, files={"file": content}))


def upload_photo(api, person, keep=True):
    return upload_file(api, encode_jpeg(compose_scene(load_orl_face(person, 6))), keep)


def start_render(api, **request):
    return f"renders/{assert_success(api.post('renders', json=request))['id']}"


def wait_for_state(api, path, state="done"):
    wait_until(lambda: assert_success(api.get(path))["state"] in (state, "failed"))
    render = assert_success(api.get(path))
    assert render["state"] == state, render
    return render


def count_outputs(api):
    return len(list(api.services.settings.renders_dir.glob("*/")))


@pytest.fixture
def release_event(monkeypatch):
    """Renders report half of their progress until this event is set."""
    event, write_render = threading.Event(), Renderer.write_render

    def wait_and_write(self, gallery, request, target, on_progress):
        while not event.wait(0.01):
            on_progress(1, 2)
        return write_render(self, gallery, request, target, on_progress)

    monkeypatch.setattr(Renderer, "write_render", wait_and_write)
    return event


def test_each_kind_is_rendered_audited_and_erased_with_its_person(api, tmp_path):
    ada = api.enroll("Ada", 1)["id"]
    scan_id = upload_file(api, write_clip(tmp_path / "a.mp4", (1,), (2,)).read_bytes())["id"]
    unrelated_path = start_render(api, annotation={"scan_id": upload_photo(api, 3)["id"]})
    requests = [
        ({"annotation": {"scan_id": scan_id}}, 4),
        ({"redaction": {"scan_id": scan_id, "keep": [ada]}}, 4),
        ({"reel": {"any": [ada], "padding": 0}}, 2),
    ]
    for request, expected_duration in requests:
        render = wait_for_state(api, path := start_render(api, **request))
        response = api.get(f"{path}/file")
        assert [render["kind"]] == list(request)
        assert (render["progress"], render["size"]) == (1, len(response.content))
        assert response.headers["content-type"] == render["media_type"] == "video/mp4"
        with open_media(io.BytesIO(response.content)) as media:
            assert media.duration == pytest.approx(expected_duration, abs=0.25)
    records = api.list_items("/v1/audit")
    assert sum(record["action"] == "render" for record in records) == 4
    assert len({record["actor"] for record in records}) == 1
    assert_success(api.delete(f"people/{ada}", params={"tracks": "keep"}))
    assert [f"renders/{render['id']}" for render in api.list_items("renders")] == [unrelated_path]
    assert count_outputs(api) == 1
    assert api.get(f"{unrelated_path}/file").headers["content-type"] == "image/jpeg"


def test_invalid_request_is_rejected_before_it_is_queued(api):
    scan_id, unkept_id = upload_photo(api, 1)["id"], upload_photo(api, 2, keep=False)["id"]
    bo = api.enroll("Bo", 9)["id"]
    for request, expected in [
        ({}, (422, "bad_request")),
        ({"annotation": {"scan_id": "1"}, "redaction": {"scan_id": "1"}}, (422, "bad_request")),
        ({"annotation": {"scan_id": "99"}}, (404, "unknown_scan")),
        ({"annotation": {"scan_id": scan_id, "person_id": "99"}}, (404, "unknown_person")),
        ({"redaction": {"scan_id": scan_id, "hide": ["99"]}}, (404, "unknown_person")),
        ({"redaction": {"scan_id": unkept_id}}, (404, "original_unavailable")),
        ({"reel": {"any": [bo]}}, (422, "no_appearances")),
    ]:
        assert parse_problem(api.post("renders", json=request)) == expected, request
    assert api.list_items("renders") == []


def test_queue_is_bounded_and_deletion_cancels(api, release_event, monkeypatch):
    monkeypatch.setattr(limits, "MAX_QUEUED_RENDERS", 2)
    request = {"annotation": {"scan_id": upload_photo(api, 1)["id"]}}
    first_path, second_path = start_render(api, **request), start_render(api, **request)
    assert parse_problem(api.post("renders", json=request)) == (429, "queue_full")
    wait_until(lambda: api.get(first_path).json()["progress"] == 0.5)
    assert parse_problem(api.get(f"{first_path}/file")) == (409, "render_not_done")
    assert_success(api.delete(first_path))
    wait_for_state(api, second_path, "running")
    release_event.set()
    wait_for_state(api, second_path)
    assert count_outputs(api) == 1


def test_render_resumes_after_restart_and_expires(start_api, release_event):
    with start_client(Settings()) as api:
        path = start_render(api, annotation={"scan_id": upload_photo(api, 1)["id"]})
        wait_for_state(api, path, "running")
    release_event.set()
    api = start_api()
    wait_for_state(api, path)
    start_api(render_retention_days=1e-9)
    wait_until(lambda: count_outputs(api) == 0)
    assert parse_problem(api.get(path)) == (404, "unknown_render")


def test_render_that_keeps_losing_its_lease_fails(api, release_event):
    path = start_render(api, annotation={"scan_id": upload_photo(api, 1)["id"]})
    wait_for_state(api, path, "running")
    with api.services.database.begin_write() as uow:  # as a series of crashes leaves them
        uow.update_rows(tables.renders, attempts=render_worker.MAX_ATTEMPTS)
        uow.delete_rows(tables.leases, tables.leases.c.name.startswith("render:"))
    assert wait_for_state(api, path, "failed")["error"]["code"] == "render_failed"
    assert list(api.services.settings.renders_dir.glob("*/*")) == []


def test_output_is_erased_with_its_track_or_scan_and_is_in_no_backup(api, tmp_path):
    scans = [upload_photo(api, person) for person in (1, 2, 3)]
    for scan in scans:
        wait_for_state(api, start_render(api, annotation={"scan_id": scan["id"]}))
    assert_success(api.delete(f"tracks/{scans[0]['tracks'][0]['id']}"))
    assert count_outputs(api) == 2
    assert_success(api.delete(f"scans/{scans[1]['id']}"))
    assert count_outputs(api) == 1
    run_command("backup", backup_path := tmp_path / "backup")
    with closing(sqlite3.connect(backup_path)) as backup:
        assert backup.execute("SELECT * FROM renders").fetchall() == []
    run_command("restore", backup_path, "--replace")
    assert (api.list_items("renders"), count_outputs(api)) == ([], 0)
