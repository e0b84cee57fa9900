"""A fake Hugging Face hub, on the loopback interface."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants


@dataclass
class RecordedRequest:
    path: str
    headers: Message
    time: float


class FakeHub(ThreadingHTTPServer):
    """Serves `files` by name.

    Each request consumes the first of `faults`, or else gets `persistent_fault`. A fault is an
    HTTP status, "disconnect" or "corrupt". While `unpaused` is clear, a body stalls halfway.
    """

    def __init__(self, home_directory):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.requests = {}, [], []
        self.persistent_fault = self.retry_after = self.required_token = None
        self.supports_ranges = True
        self.unpaused = threading.Event()
        self.unpaused.set()
        self.environment = {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home_directory),
            "HF_HUB_CACHE": str(home_directory / "hub"),
            "HF_ASSETS_CACHE": str(home_directory / "assets"),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DOWNLOAD_TIMEOUT": "60",
            "HF_TOKEN": "hf_test",
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(RecordedRequest(self.path, self.headers, time.monotonic()))
        fault = hub.faults.pop(0) if hub.faults else hub.persistent_fault
        content = hub.files.get(self.path.rpartition("/")[2], b"")
        byte_range = hub.supports_ranges and self.headers["Range"]
        offset = int(byte_range.removeprefix("bytes=").removesuffix("-")) if byte_range else 0
        if hub.required_token and self.headers["Authorization"] != f"Bearer {hub.required_token}":
            fault = 401
        elif offset >= len(content):
            fault = 416 if content else 404
        is_error = isinstance(fault, int)
        body = b"" if is_error else (content[::-1] if fault == "corrupt" else content)[offset:]
        self.send_response(fault if is_error else 206 if offset else 200)
        if is_error and hub.retry_after:
            self.send_header("Retry-After", hub.retry_after)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[: len(body) // 2])
            if body and fault != "disconnect":
                hub.unpaused.wait()
                self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """An empty hub and cache, for this process and those that it starts."""
    with FakeHub(tmp_path / "huggingface") as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        # The client has read its environment variables at import.
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
            monkeypatch.setattr(constants, name, server.environment[name])
        yield server
        server.unpaused.set()
        server.shutdown()


@pytest.fixture
def sface_hub(hub, model_dir, monkeypatch, environment):
    """A hub with the weights of `sface`, and no FACECONE_MODEL_DIR."""
    monkeypatch.delenv("FACECONE_MODEL_DIR")
    hub.files = {path.name: path.read_bytes() for path in model_dir.glob("*.onnx")}
    return hub
