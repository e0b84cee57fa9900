import hashlib
import socket
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from huggingface_hub import constants

from facecone.errors import UnavailableError
from facecone.faces import weights
from facecone.faces.model_card import WeightsFile
from facecone.faces.weights import DownloadError, download_file, fetch_weights

CONTENT = bytes(range(256)) * 1024
FILE = WeightsFile(file="net.onnx", sha256=hashlib.sha256(CONTENT).hexdigest(), repository="a/b")


@pytest.fixture(autouse=True)
def hosted_file(hub, monkeypatch):
    hub.files[FILE.file] = CONTENT
    monkeypatch.setattr(weights, "MAX_BACKOFF_SECONDS", 0)


def test_fetch_downloads_once_and_reports_progress(hub):
    updates = []
    assert fetch_weights(FILE, None, updates.append).read_bytes() == CONTENT
    assert updates[0].downloaded_bytes < updates[-1].downloaded_bytes == len(CONTENT)
    assert {update.total_bytes for update in updates} == {len(CONTENT)}
    assert fetch_weights(FILE, None).read_bytes() == CONTENT
    assert len(hub.requests) == 1


def test_fetch_sends_no_token_or_telemetry_and_patches_no_globals(hub):
    original_constants = dict(vars(constants))
    fetch_weights(FILE, None)
    (request,) = hub.requests
    assert request.path == "/a/b/resolve/main/net.onnx"
    assert (request.headers["User-Agent"], request.headers["Authorization"]) == ("facecone", None)
    assert vars(constants) == original_constants


def test_fetch_sends_token_for_private_repository(hub):
    hub.required_token = "hf_test"
    assert fetch_weights(FILE, None).read_bytes() == CONTENT
    assert [request.headers["Authorization"] for request in hub.requests] == [
        None,
        "Bearer hf_test",
    ]


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_fetch_resumes_partial_file_of_earlier_attempt(hub, supports_ranges):
    hub.faults, hub.supports_ranges = ["disconnect"], supports_ranges
    with pytest.raises(DownloadError, match="interrupted"):
        download_file(FILE)
    assert fetch_weights(FILE, None).read_bytes() == CONTENT
    expected_ranges = [None, f"bytes={len(CONTENT) // 2}-"]
    assert [request.headers["Range"] for request in hub.requests] == expected_ranges


@pytest.mark.parametrize("partial_content", [b"corrupt", CONTENT, CONTENT * 2], ids=len)
def test_fetch_recovers_from_any_partial_file(partial_content):
    path = fetch_weights(FILE, None)
    path.unlink()
    path.with_suffix(".partial").write_bytes(partial_content)
    assert fetch_weights(FILE, None).read_bytes() == CONTENT


def test_fetch_replaces_corrupt_cached_file():
    fetch_weights(FILE, None).write_bytes(b"corrupt")
    assert fetch_weights(FILE, None).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("cached_content", "request_count"), [(CONTENT, 0), (b"corrupt", 1)], ids=["valid", "corrupt"]
)
def test_fetch_uses_hub_client_cache_if_valid(hub, cached_content, request_count):
    snapshot_directory = Path(constants.HF_HUB_CACHE, "models--a--b", "snapshots", "main")
    snapshot_directory.mkdir(parents=True)
    (snapshot_directory / FILE.file).write_bytes(cached_content)
    assert fetch_weights(FILE, None).read_bytes() == CONTENT
    assert len(hub.requests) == request_count


def test_fetch_sleeps_for_retry_after(hub):
    hub.faults, hub.retry_after = [429], "1"
    assert fetch_weights(FILE, None).read_bytes() == CONTENT
    assert hub.requests[1].time - hub.requests[0].time >= 1


def test_fetch_raises_at_once_for_distant_retry_after_date(hub):
    hub.faults, hub.retry_after = [503], formatdate(time.time() + 3600, usegmt=True)
    with pytest.raises(DownloadError, match="HTTP 503") as raised:
        fetch_weights(FILE, None)
    assert raised.value.retry_after == pytest.approx(3600, abs=60)


@pytest.mark.parametrize(
    ("fault", "expected_message", "is_transient"),
    [
        (401, "HTTP 401.*HF_TOKEN", False),
        (403, "HTTP 403.*proxy", False),
        (404, "HTTP 404.*model card", False),
        ("corrupt", "SHA-256", False),
        (429, "HTTP 429.*Retry later", True),
        (502, "HTTP 502.*Retry later", True),
    ],
)
def test_fetch_error_gives_cause_and_remedy(hub, fault, expected_message, is_transient):
    hub.persistent_fault = fault
    with pytest.raises(DownloadError, match=rf"net\.onnx.*{expected_message}.*MODEL_DIR") as raised:
        fetch_weights(FILE, None)
    assert (raised.value.code, raised.value.is_transient) == ("model_unavailable", is_transient)
    assert (len(hub.requests) == weights.MAX_ATTEMPTS) == is_transient


def test_stalled_transfer_is_transient_error(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.5)
    hub.unpaused.clear()
    with pytest.raises(DownloadError, match="ReadTimeout") as raised:
        download_file(FILE)
    assert raised.value.is_transient


def test_refused_connection_is_permanent_error(monkeypatch):
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{bound_socket.getsockname()[1]}/"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url)
        with pytest.raises(DownloadError, match="no connection") as raised:
            fetch_weights(FILE, None)
    assert not raised.value.is_transient


def test_fetch_sends_no_request_in_offline_mode(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match="HF_HUB_OFFLINE"):
        fetch_weights(FILE, None)
    assert hub.requests == []


def test_fetch_verifies_model_directory_and_never_downloads(hub, tmp_path):
    with pytest.raises(UnavailableError, match="cannot be read"):
        fetch_weights(FILE, tmp_path)
    (tmp_path / FILE.file).write_bytes(CONTENT[:-1])
    with pytest.raises(UnavailableError, match="SHA-256"):
        fetch_weights(FILE, tmp_path)
    (tmp_path / FILE.file).write_bytes(CONTENT)
    assert fetch_weights(FILE, tmp_path) == tmp_path / FILE.file
    assert hub.requests == []
