"""Clients that call the service over HTTP and through the CLI, and builders of their input."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from itertools import product

import httpx
import numpy as np
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from facecone_service import cli
from facecone_service.api.app import create_app
from facecone_service.services.container import Services
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face, write_video

DEFAULT_GALLERY_PATH = "/v1/galleries/default"
FACECONE_COMMAND = [sys.executable, "-m", "facecone_service"]


class ApiClient:
    """An HTTP client. Relative paths resolve against the default gallery.

    `services` is the server's container if it runs in this process. A `person` is an ORL id.
    """

    def __init__(self, http, services=None):
        self.http = http
        self.services = services

    def request(self, method, path, **options):
        url = path if path.startswith("/") else f"{DEFAULT_GALLERY_PATH}/{path}"
        return self.http.request(method, url, **options)

    def get(self, path, **options):
        return self.request("GET", path, **options)

    def post(self, path, **options):
        return self.request("POST", path, **options)

    def patch(self, path, **options):
        return self.request("PATCH", path, **options)

    def delete(self, path, **options):
        return self.request("DELETE", path, **options)

    def list_items(self, path, **params):
        return assert_success(self.get(path, params=params))["items"]

    def enroll(self, name, person, **fields):
        data = {"name": name, **fields}
        return assert_success(
            self.post("people", data=data, files=make_photo_uploads(person, 1, 2, 3, 4, 5))
        )

    def identify(self, person, **params):
        return assert_success(
            self.post("identify", params=params, files=make_photo_uploads(person, 6, 7, 8, 9))
        )

    def identify_vectors(self, vectors, **params):
        body = {"vectors": np.asarray(vectors).tolist()}
        return assert_success(self.post("identify/vectors", params=params, json=body))

    def import_people(self, **vectors_by_name):
        people = [
            {"name": name, "vectors": np.asarray(vectors).tolist()}
            for name, vectors in vectors_by_name.items()
        ]
        report = assert_success(self.post("people/import", json={"people": people}))
        assert report["rejected"] == []

    def scan(self, path, wait=True):
        upload = {"file": (path.name, path.read_bytes())}
        return assert_success(self.post("scans", params={"wait": wait}, files=upload))


def assert_success(response):
    assert response.is_success, response.text
    return response.json() if response.content else None


def parse_problem(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


def create_bearer_key(api, **fields):
    """Create an API key, and return its id and the headers that send it."""
    key = assert_success(api.post("/v1/keys", json={"name": "test", **fields}))
    return key["id"], {"Authorization": f"Bearer {key['secret']}"}


def get_person_name(match):
    return match["person"] and match["person"]["name"]


def make_photo_uploads(person, *numbers):
    return [
        ("files", (f"{person}-{number}.jpg", encode_jpeg(load_orl_face(person, number))))
        for number in numbers
    ]


def write_clip(path, *shots, numbers=(6, 7, 8, 9)):
    """Write a video with one 2 s shot for each tuple of ORL ids, using the photos `numbers`."""
    frames = [
        compose_scene(
            *(load_orl_face(person, number) for person in people),
            gray_level=60 + 110 * (shot_index % 2),
        )
        for shot_index, people in enumerate(shots)
        for number in numbers
        for _ in range(20 // len(numbers))
    ]
    return write_video(path, frames)


def write_people_directory(directory, **people):
    for name, person in people.items():
        (directory / name).mkdir(parents=True, exist_ok=True)
        for _, (file_name, content) in make_photo_uploads(person, 1, 2, 3, 4, 5):
            (directory / name / file_name).write_bytes(content)
    return directory


def write_labeled_dataset(directory, people, set_count):
    """Write `set_count` sets of two photos for each ORL id, as evaluate and calibrate read them."""
    for person, index in product(people, range(2 * set_count)):
        path = directory / f"person {person}" / f"set {index // 2}" / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_jpeg(load_orl_face(person, index + 1)))
    return directory


def run_command(*arguments):
    """Run a CLI command in this process. A `FaceconeError` propagates."""
    return CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)


def run_process(*arguments):
    return subprocess.run([*FACECONE_COMMAND, *map(str, arguments)], capture_output=True, text=True)


def wait_until(condition, timeout=60):
    """Poll `condition` for up to `timeout` seconds, and return its first truthy value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"condition is still {value!r} after {timeout} s"
        time.sleep(0.02)
    return value


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def start_client(settings):
    with (
        closing(Services(settings)) as services,
        TestClient(create_app(services), "http://localhost", client=("127.0.0.1", 1)) as http,
    ):
        yield ApiClient(http, services)


class ServerProcess(ApiClient):
    """`facecone serve` as a subprocess, with extra environment `variables`."""

    def __init__(self, **variables):
        self.port = find_free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {name: str(value) for name, value in variables.items()}
        key = self.environment.get("FACECONE_API_KEY")
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(httpx.Client(base_url=self.url, headers=headers, timeout=120))

    def __enter__(self):
        arguments = [*FACECONE_COMMAND, "serve", "--port", str(self.port)]
        self.process = subprocess.Popen(arguments, env=self.environment)
        wait_until(lambda: self.process.poll() is not None or is_listening(self.port))
        assert self.process.poll() is None, f"the server exited with {self.process.returncode}"
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_):
        self.http.close()
        self.kill()
