import hashlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from facecone.faces import weights
from facecone.faces.weights import DownloadError
from facecone_service.services import model_download, models
from facecone_service.workers import gallery_preparer
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    assert_success,
    get_person_name,
    make_photo_uploads,
    parse_problem,
    run_command,
    wait_until,
    write_people_directory,
)


@pytest.fixture(autouse=True)
def short_timeouts(monkeypatch):
    monkeypatch.setattr(weights, "MAX_BACKOFF_SECONDS", 0.05)
    monkeypatch.setattr(gallery_preparer, "UPGRADE_POLL_INTERVAL", 0.05)
    for module in (model_download, models):
        monkeypatch.setattr(module, "WAIT_TIMEOUT", 0.3)


def test_first_request_to_server_waits_for_download_and_gets_sface(sface_hub, start_server, capfd):
    sface_hub.faults, sface_hub.retry_after = [429], "1"
    sface_hub.unpaused.clear()
    server = start_server()
    assert assert_success(server.get("/healthz")) == {"status": "ok"}
    assert parse_problem(server.get("/readyz")) == (503, "model_downloading")
    with ThreadPoolExecutor() as executor:
        enrollment = executor.submit(server.enroll, "Ada", 1)
        wait_until(lambda: server.get("/readyz").json()["download"]["downloaded_bytes"])
        is_pending = bool(wait([enrollment], timeout=0.2).not_done)
        sface_hub.unpaused.set()
    assert is_pending
    assert enrollment.result()["name"] == "Ada"
    assert assert_success(server.get("/readyz"))["model"] == "sface"
    assert get_person_name(server.identify(1)) == "Ada"
    log = capfd.readouterr().err
    assert "HTTP 429" in log
    assert "Downloading face_detection_yunet" in log


def test_server_never_falls_back_on_transient_errors(sface_hub, start_api):
    sface_hub.persistent_fault = 503
    api = start_api()
    wait_until(lambda: len(sface_hub.requests) > weights.MAX_ATTEMPTS)
    response = api.post("identify", files=make_photo_uploads(1, 1))
    assert parse_problem(response) == (503, "model_downloading")
    assert response.headers["Retry-After"] == "5"
    assert "HTTP 503" in response.json()["detail"]
    sface_hub.persistent_fault = None
    wait_until(lambda: api.get("/readyz").is_success)
    assert assert_success(api.get(DEFAULT_GALLERY_PATH))["model"] == "sface"


def test_server_falls_back_on_403_and_upgrades_without_restart(sface_hub, start_api):
    sface_hub.persistent_fault = 403
    api = start_api()
    wait_until(lambda: api.get("/readyz").is_success)
    gallery = assert_success(api.get(DEFAULT_GALLERY_PATH))
    assert gallery["model"] == "classic"
    assert "HTTP 403" in gallery["notice"]
    api.enroll("Ada", 2)
    sface_hub.persistent_fault = None
    wait_until(lambda: assert_success(api.get(DEFAULT_GALLERY_PATH))["notice"] is None)
    match = api.identify(2)
    assert (get_person_name(match), match["model"]) == ("Ada", "sface")


def test_server_upgrades_when_weights_appear_in_model_directory(start_api, model_dir, tmp_path):
    api = start_api(model_dir=tmp_path / "models")
    assert assert_success(api.get(DEFAULT_GALLERY_PATH))["model"] == "classic"
    shutil.copytree(model_dir, tmp_path / "models")
    wait_until(lambda: assert_success(api.get(DEFAULT_GALLERY_PATH))["model"] == "sface")


def test_server_with_named_model_reports_403_and_keeps_trying(sface_hub, start_api):
    sface_hub.persistent_fault = 403
    api = start_api(model="sface")
    wait_until(lambda: parse_problem(api.get(DEFAULT_GALLERY_PATH)) == (503, "model_unavailable"))
    assert "HTTP 403" in api.get("/readyz").json()["detail"]
    sface_hub.persistent_fault = None
    wait_until(lambda: api.get("/readyz").is_success)
    assert assert_success(api.get(DEFAULT_GALLERY_PATH))["model"] == "sface"


def test_existing_gallery_is_readable_while_weights_download(sface_hub, start_api, model_dir):
    start_api(model_dir=model_dir).enroll("Ada", 1)
    sface_hub.unpaused.clear()
    api = start_api()
    assert [person["name"] for person in api.list_items("people")] == ["Ada"]
    assert parse_problem(api.get("/readyz")) == (503, "model_downloading")
    response = api.post("identify", files=make_photo_uploads(1, 1))
    assert parse_problem(response) == (503, "model_downloading")
    sface_hub.unpaused.set()
    wait_until(lambda: api.get("/readyz").is_success)
    assert get_person_name(api.identify(1)) == "Ada"


def test_command_fails_on_429_instead_of_falling_back(sface_hub, tmp_path):
    sface_hub.faults, sface_hub.retry_after = [429], "3600"
    people_directory = write_people_directory(tmp_path / "people", Ada=1)
    with pytest.raises(DownloadError, match="HTTP 429"):
        run_command("enroll", people_directory)
    run_command("enroll", people_directory)
    result = run_command("identify", next((people_directory / "Ada").iterdir()), "--json")
    assert json.loads(result.stdout)["model"] == "sface"


def get_availability():
    rows = json.loads(run_command("models", "list", "--json").stdout)
    return {row["name"]: row["available"] for row in rows}


def test_models_download_fills_cache_and_output_directory(sface_hub, tmp_path, monkeypatch):
    unavailable = dict.fromkeys(["auraface", "buffalo_l", "buffalo_s", "sface"], False)
    assert get_availability() == {"classic": True, **unavailable}
    run_command("models", "download", "sface")
    assert get_availability()["sface"]
    run_command("models", "download", "sface", "--output-directory", tmp_path / "offline")
    assert len(sface_hub.requests) == 2
    monkeypatch.setenv("FACECONE_MODEL_DIR", str(tmp_path / "offline"))
    assert get_availability()["sface"]
    assert "yes" in run_command("models", "list").stdout
    assert not (tmp_path / "data").exists()


def test_models_download_fetches_private_repository_of_own_card(sface_hub, tmp_path, monkeypatch):
    sface_hub.files["own.onnx"], sface_hub.required_token = b"weights", "hf_test"
    digest = hashlib.sha256(b"weights").hexdigest()
    card = f'width = 8\n[embedder]\nfile = "own.onnx"\nsha256 = "{digest}"\nrepository = "me/own"'
    (tmp_path / "own.toml").write_text(card)
    monkeypatch.setenv("FACECONE_MODEL_DIR", str(tmp_path))
    assert not get_availability()["own"]
    run_command("models", "download", "own")
    assert (tmp_path / "own.onnx").read_bytes() == b"weights"
    assert get_availability()["own"]
