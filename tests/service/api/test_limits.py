import asyncio
import json
import socket
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

from facecone_service import limits
from facecone_service.api.app import create_app
from facecone_service.api.middleware.body_limits import FORM_SUFFIXES
from facecone_service.services.identification import IdentificationService
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    assert_success,
    make_photo_uploads,
    parse_problem,
    wait_until,
)

JSON_HEADERS = {"Content-Type": "application/json"}
FORM_HEADERS = {"Content-Type": "multipart/form-data; boundary=b"}
FILE_PART_HEADER = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.mp4"\r\n\r\n'


def encode_truncated_png(side):
    """Return the start of a PNG that declares `side` x `side` pixels."""

    def encode_chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = encode_chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + encode_chunk(b"IDAT" + zlib.compress(bytes(1000)))


def make_vectors_request(vector_count):
    return {"content": json.dumps({"vectors": [[0]] * vector_count}), "headers": JSON_HEADERS}


def post_streams(api, path, bodies, headers):
    """Post async generators concurrently. Starlette's test client would buffer each body."""

    async def post_all():
        transport = httpx.ASGITransport(create_app(api.services))
        url = f"{DEFAULT_GALLERY_PATH}/{path}"
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            requests = (http.post(url, content=body, headers=headers) for body in bodies)
            return await asyncio.wait_for(asyncio.gather(*requests), 30)

    return asyncio.run(post_all())


def test_input_over_limit_is_rejected(api):
    photo, huge_png = make_photo_uploads(1, 1), encode_truncated_png(32_000)
    too_many_fields = dict.fromkeys(map(str, range(limits.MAX_FORM_FIELDS + 1)), "")
    for path, request, expected_problem in [
        ("identify", {"files": {"files": huge_png}}, (413, "too_many_pixels")),
        ("scans", {"files": {"file": huge_png}}, (413, "too_many_pixels")),
        ("identify", {"files": photo * (limits.MAX_FILES + 1)}, (413, "too_many_files")),
        ("identify", {"files": photo * 2_000}, (413, "too_many_files")),
        ("people", {"files": photo, "data": {"name": "a" * 200_000}}, (413, "too_large")),
        ("people", {"data": {"name": "a" * 200_000}}, (413, "too_large")),
        ("people", {"files": photo, "data": too_many_fields}, (413, "too_large")),
        ("people", {"files": photo, "data": {"name": "a" * 201}}, (422, "bad_name")),
        ("identify/vectors", make_vectors_request(limits.MAX_VECTORS + 1), (422, "bad_request")),
        ("identify/vectors", make_vectors_request(1_000_000), (413, "too_large")),
        ("identify/vectors", {"content": bytes(limits.MAX_JSON_BYTES + 1)}, (413, "too_large")),
    ]:
        assert parse_problem(api.post(path, **request)) == expected_problem
    assert not any(api.services.settings.uploads_dir.iterdir())


def test_upload_over_limit_is_rejected_with_or_without_content_length(start_api):
    api, content = start_api(max_upload_mb=1), bytes(1_100_000)
    assert parse_problem(api.post("scans", files={"file": content})) == (413, "too_large")
    chunked_response = api.post(
        "scans", content=iter([FILE_PART_HEADER, content]), headers=FORM_HEADERS
    )
    assert parse_problem(chunked_response) == (413, "too_large")


def test_unbounded_upload_is_aborted(start_api):
    async def generate_body():
        yield FILE_PART_HEADER
        while True:
            yield bytes(100_000)

    [response] = post_streams(start_api(max_upload_mb=3), "scans", [generate_body()], FORM_HEADERS)
    assert parse_problem(response) == (413, "too_large")


@pytest.mark.parametrize("byte_interval", [0.02, 3_600])
def test_slow_or_stalled_body_times_out(api, monkeypatch, byte_interval):
    async def generate_body():
        while True:
            yield b" "
            await asyncio.sleep(byte_interval)

    monkeypatch.setattr(limits, "BODY_TIMEOUT_SECONDS", 0.2)
    [response] = post_streams(api, "identify/vectors", [generate_body()], JSON_HEADERS)
    assert parse_problem(response) == (408, "stalled")


def test_concurrent_large_bodies_are_limited(api):
    active_indexes, active_counts = set(), []

    async def generate_body(index):
        yield b" " * (limits.MAX_SMALL_BODY_BYTES + 1)
        active_indexes.add(index)
        await asyncio.sleep(0.05)
        active_counts.append(len(active_indexes))
        active_indexes.remove(index)
        yield json.dumps({"vectors": [[1] * 128]}).encode()

    responses = post_streams(api, "identify/vectors", map(generate_body, range(12)), JSON_HEADERS)
    assert [response.status_code for response in responses] == [200] * 12
    assert max(active_counts) <= limits.MAX_LARGE_BODIES


def test_request_over_max_requests_gets_429_until_slot_is_free(start_api, monkeypatch):
    api, request_started, unblocked = (
        start_api(max_requests=1),
        threading.Event(),
        threading.Event(),
    )
    identify_files = IdentificationService.identify_files

    def identify_when_unblocked(*arguments):
        request_started.set()
        unblocked.wait(60)
        return identify_files(*arguments)

    monkeypatch.setattr(IdentificationService, "identify_files", identify_when_unblocked)
    with ThreadPoolExecutor() as executor:
        first_request = executor.submit(api.identify, 1)
        request_started.wait(60)
        rejection = api.post("identify", files=make_photo_uploads(1, 1))
        readiness = api.get("/readyz")
        unblocked.set()
    assert parse_problem(rejection) == (429, "overloaded")
    assert rejection.headers["Retry-After"] == "1"
    assert readiness.status_code == 200
    assert first_request.result() == api.identify(1)


@pytest.mark.skipif(not psutil.LINUX, reason="finds unlinked files through /proc")
def test_upload_is_spooled_in_data_directory_and_removed_if_aborted(start_server, tmp_path):
    server, data_directory = start_server(FACECONE_MAX_REQUESTS=1), tmp_path / "data"

    def list_spooled_files():
        open_paths = []
        for link in Path(f"/proc/{server.process.pid}/fd").iterdir():
            with suppress(FileNotFoundError):
                open_paths.append(link.readlink())
        return [
            path for path in open_paths if path.parent == data_directory and "deleted" in path.name
        ]

    request_header = (
        f"POST {DEFAULT_GALLERY_PATH}/scans HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Length: 9000000000\r\nContent-Type: {FORM_HEADERS['Content-Type']}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(request_header.encode())
        client.sendall(FILE_PART_HEADER + bytes(3_000_000))
        wait_until(list_spooled_files, 10)
        assert parse_problem(server.post("scans", files={"file": b"x"})) == (429, "overloaded")
    wait_until(lambda: not list_spooled_files(), 10)
    wait_until(lambda: server.post("scans", files={"file": b"x"}).status_code == 422, 10)
    assert server.list_items("scans") == []
    assert not any((data_directory / "uploads").iterdir())


def test_form_size_limit_applies_only_to_multipart_routes(api, monkeypatch):
    for path, operations in assert_success(api.get("/openapi.json"))["paths"].items():
        for content_type in operations.get("post", {}).get("requestBody", {}).get("content", {}):
            assert path.endswith(FORM_SUFFIXES) == content_type.startswith("multipart/"), path
    monkeypatch.setattr(limits, "MAX_JSON_BYTES", 1000)
    response = api.post("people/import", files={"file": bytes(2000)})
    assert parse_problem(response) == (413, "too_large")
