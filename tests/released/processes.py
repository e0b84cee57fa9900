"""Runs facecone and the loopback servers that it connects to."""

import getpass
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

FACECONE_COMMAND = [sys.executable, "-m", "facecone_service"]
TIMEOUT_SECONDS = 120


def wait_until(condition):
    """Poll `condition` and return its first truthy result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{condition} was false for {TIMEOUT_SECONDS} s"
        time.sleep(0.05)
    return result


def map_concurrently(function, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(function, items))


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def build_environment(**settings):
    """Return `os.environ` with exactly these `FACECONE_*` variables, and no downloads."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("FACECONE_")}
    variables = {f"FACECONE_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | variables | {"HF_HUB_OFFLINE": "1"}


def run_command(environment, *arguments, exit_code=0):
    result = subprocess.run(
        [*FACECONE_COMMAND, *map(str, arguments)],
        env=environment,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT_SECONDS,
    )
    assert result.returncode == exit_code, f"{arguments}: {result.returncode}: {result.stderr}"
    return result


@contextmanager
def start_process(arguments, log_path, environment=None, port=None):
    """Run `arguments` for the duration of the block, which starts once `port` is open."""
    with log_path.open("w") as log_file:
        process = subprocess.Popen(
            list(map(str, arguments)), env=environment, stdout=subprocess.DEVNULL, stderr=log_file
        )
    try:
        if port:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, f"{arguments} exited: {log_path.read_text()}"
        yield
    finally:
        process.terminate()
        process.wait(TIMEOUT_SECONDS)


@contextmanager
def start_server(environment, log_path, api_key):
    """Run `facecone serve` and yield an HTTP client once the server is ready."""
    port = find_free_port()
    with (
        start_process([*FACECONE_COMMAND, "serve", "--port", port], log_path, environment, port),
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}",
            headers={"Authorization": f"Bearer {api_key}"},
            timeout=TIMEOUT_SECONDS,
            trust_env=False,
        ) as client,
    ):
        wait_until(lambda: client.get("/readyz").is_success)
        yield client


def request_json(client, method, url, **options):
    response = client.request(method, url, **options)
    assert response.is_success, f"{method} {url}: {response.status_code}: {response.text}"
    return response.json() if response.content else None


def find_executable(name):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    assert path, f"{name} is not installed"
    return path


@contextmanager
def start_mosquitto(directory):
    """Yield the port of an MQTT broker."""
    port, config_path = find_free_port(), directory / "mosquitto.conf"
    config_path.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nuser {getpass.getuser()}\n"
    )
    arguments = [find_executable("mosquitto"), "-c", config_path]
    with start_process(arguments, directory / "mosquitto.log", port=port):
        yield port


@contextmanager
def start_redis(directory):
    """Yield the URL of a Redis server."""
    port = find_free_port()
    options = ["--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", directory]
    arguments = [find_executable("redis-server"), *options]
    with start_process(arguments, directory / "redis.log", port=port):
        yield f"redis://127.0.0.1:{port}"


@contextmanager
def start_mock_camera(jpeg):
    """Yield a URL that streams `jpeg` as MJPEG on GET, and accepts webhook deliveries on POST."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            with suppress(OSError):
                while True:
                    self.wfile.write(header.encode() + jpeg + b"\r\n")
                    time.sleep(0.05)

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
