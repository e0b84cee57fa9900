"""Changing a gallery's model over REST."""

import json
import threading

import numpy as np
import pytest
from sqlalchemy import select

from facecone.errors import UnavailableError
from facecone_service.db.tables import faces, galleries, staged_faces
from facecone_service.services import model_download, reindex
from facecone_service.settings import Settings
from facecone_service.workers import model_changer
from tests.support.api_client import (
    assert_success,
    create_bearer_key,
    get_person_name,
    parse_problem,
    run_command,
    start_client,
    wait_until,
    write_clip,
)


@pytest.fixture(autouse=True)
def short_poll_interval(monkeypatch):
    monkeypatch.setattr(model_changer, "POLL_INTERVAL", 0.02)


@pytest.fixture
def batch_permits(monkeypatch):
    """A semaphore that the re-embedding acquires before each face."""
    permits, embed_rows = threading.Semaphore(0), reindex._embed_rows

    def embed_rows_when_permitted(*arguments):
        assert permits.acquire(timeout=60)
        return embed_rows(*arguments)

    monkeypatch.setattr(reindex, "STAGING_BATCH_SIZE", 1)
    monkeypatch.setattr(reindex, "_embed_rows", embed_rows_when_permitted)
    return permits


def request_model(api, model, **options):
    return api.request("PUT", "model", json={"model": model}, **options)


def wait_for_status(api, **expected):
    def get_matching_status():
        status = assert_success(api.get("model"))
        return expected.items() <= status.items() and status

    return wait_until(get_matching_status)


def test_model_change_reports_progress_and_resumes_after_restart(batch_permits, start_api):
    with start_client(Settings(model="classic")) as api:
        api.enroll("Ada", 2)
        assert request_model(api, "sface").status_code == 202
        batch_permits.release(2)
        wait_for_status(api, model="classic", target_model="sface", progress=0.4)
        assert api.identify(2)["model"] == "classic"
        next(t for t in threading.enumerate() if t.name == "Model change").request_stop()
        batch_permits.release()
    api = start_api(model="classic")
    status = wait_for_status(api, status="embedding")
    batch_permits.release(round(5 * (1 - status["progress"])))
    assert status["progress"] in (0.4, 0.6)
    wait_for_status(api, status="ready", model="sface", target_model=None)
    assert get_person_name(api.identify(2)) == "Ada"


def test_request_for_current_model_cancels_change(batch_permits, start_api):
    api = start_api(model="classic")
    api.enroll("Ada", 2)
    request_model(api, "sface")
    batch_permits.release(4)
    wait_for_status(api, progress=0.8)
    assert assert_success(request_model(api, "classic"))["status"] == "ready"
    with api.services.database.begin_read() as uow:
        assert uow.count_rows(select(staged_faces)) == 0
    batch_permits.release(10)
    worker = next(t for t in threading.enumerate() if t.name == "Model change")
    worker.request_stop()
    worker.join()
    assert api.identify(2)["model"] == "classic"


def test_invalid_model_change_is_rejected_immediately(api):
    api.import_people(Bo=np.ones((1, 128)))
    assert parse_problem(request_model(api, "missing")) == (404, "unknown_model")
    assert parse_problem(request_model(api, "buffalo_s")) == (503, "license_not_accepted")
    assert parse_problem(request_model(api, "auraface")) == (503, "model_unavailable")
    assert parse_problem(request_model(api, "classic")) == (409, "no_usable_crop")
    assert assert_success(api.get("model"))["status"] == "ready"


def test_model_change_requires_admin_scope(start_api):
    api = start_api(api_key="k" * 32)
    api.http.headers["Authorization"] = f"Bearer {'k' * 32}"
    _, headers = create_bearer_key(api, scope="enroll")
    assert request_model(api, "classic", headers=headers).status_code == 403


def test_failed_model_change_names_person_only_until_deletion(api):
    person_id = api.enroll("Ada", 2)["id"]
    with api.services.database.begin_write() as uow:
        uow.execute(faces.update().values(crop=b"not an image"))
    request_model(api, "classic")
    error = wait_for_status(api, status="failed", model="sface")["error"]
    assert (error["code"], error["detail"][-5:]) == ("no_usable_crop", ": Ada")
    with api.services.database.begin_read() as uow:
        assert "Ada" not in str(uow.execute(select(galleries)).all())
    assert_success(api.delete(f"people/{person_id}"))
    assert "Ada" not in api.get("model").text
    request_model(api, "classic")
    wait_for_status(api, status="ready", model="classic")


def test_model_change_downloads_weights_in_background(
    sface_hub, insightface_dir, start_api, tmp_path
):
    sface_hub.files["model.onnx"] = (insightface_dir / "w600k_mbf.onnx").read_bytes()
    api = start_api(accept_non_commercial=True)
    api.enroll("Ada", 2)
    scan = api.scan(write_clip(tmp_path / "a.mp4", (2,)))
    sface_hub.unpaused.clear()
    assert assert_success(request_model(api, "buffalo_s"))["status"] == "downloading"
    wait_until(lambda: (assert_success(api.get("model"))["progress"] or 0) > 0.4)
    sface_hub.unpaused.set()
    wait_for_status(api, status="ready", model="buffalo_s")
    assert (
        sface_hub.requests[-1].path == "/immich-app/buffalo_s/resolve/main/recognition/model.onnx"
    )
    for match in (api.identify(2), assert_success(api.get(f"scans/{scan['id']}"))["tracks"][0]):
        assert (get_person_name(match), match["model"]) == ("Ada", "buffalo_s")


def test_model_change_reports_download_errors_and_retries_without_backoff(
    sface_hub, start_api, monkeypatch
):
    monkeypatch.setattr(model_download, "compute_retry_delay", lambda _: 3600)
    api = start_api(model="classic", accept_non_commercial=True)
    sface_hub.faults = [403]
    request_model(api, "sface")
    assert "proxy or firewall" in wait_for_status(api, status="failed")["error"]["detail"]
    assert request_model(api, "sface").status_code == 202
    wait_for_status(api, status="ready", model="sface")

    sface_hub.files["model.onnx"], sface_hub.faults = b"weights", [503]
    request_model(api, "buffalo_s")
    assert "HTTP 503" in wait_until(lambda: assert_success(api.get("model"))["error"])["detail"]
    status = assert_success(request_model(api, "buffalo_s"))
    assert (status["status"], status["error"]["code"]) == ("downloading", "model_unavailable")


def test_models_route_matches_command_and_omits_invalid_card(start_api, tmp_path, monkeypatch):
    (tmp_path / "invalid.toml").write_text("width = ")
    monkeypatch.setenv("FACECONE_MODEL_DIR", str(tmp_path))
    rows = start_api(model="classic").list_items("/v1/models")
    assert rows == json.loads(run_command("models", "list", "--json").stdout)
    assert [row["name"] for row in rows if row["available"]] == ["classic"]
    assert {row["name"]: row["license_accepted"] for row in rows} == {
        **dict.fromkeys(["auraface", "classic", "sface"], True),
        **dict.fromkeys(["buffalo_l", "buffalo_s"], False),
    }
    assert not any(row["downloadable"] for row in rows)


def test_models_download_requires_license_acceptance(sface_hub):
    with pytest.raises(UnavailableError, match="FACECONE_ACCEPT_NON_COMMERCIAL"):
        run_command("models", "download", "buffalo_s")
    assert sface_hub.requests == []


def test_models_list_gives_license_size_and_only_measured_values():
    rows = {row["name"]: row for row in json.loads(run_command("models", "list", "--json").stdout)}
    assert [name for name in rows if rows[name]["non_commercial"]] == ["buffalo_l", "buffalo_s"]
    assert (rows["sface"]["license"], rows["sface"]["size_bytes"]) == ("Apache-2.0", 10_790_341)
    assert (rows["auraface"]["embedding_ms"], rows["auraface"]["accuracy"]) == (None, [])
    assert "non-commercial" in run_command("models", "list").stdout
