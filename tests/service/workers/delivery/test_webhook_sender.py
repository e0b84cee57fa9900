import base64
import json
import logging
import socket
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from facecone_service.db.tables import leases
from facecone_service.settings import Settings
from facecone_service.workers import scan_runner
from facecone_service.workers.delivery import webhook_sender
from tests.support.api_client import assert_success, start_client, wait_until
from tests.support.fake_camera import FakeCamera, get_latest_announcement
from tests.support.samples import encode_jpeg, load_orl_face
from tests.support.store_access import read_column


class WebhookReceiver(ThreadingHTTPServer):
    """Answers every POST with `status` and `headers`, and appends it to `requests`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.status, self.headers, self.requests = 204, {"Location": "/moved"}, []

    def wait_for_events(self, min_count):
        """Return all the accepted events, once there are at least `min_count`."""

        def list_events():
            return [json.loads(request.body) for request in self.requests if request.status == 204]

        wait_until(lambda: len(list_events()) >= min_count)
        return list_events()

    def wait_for_event_ids(self, min_count):
        return [event["id"] for event in self.wait_for_events(min_count)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
        self.server.requests.append(
            SimpleNamespace(path=self.path, headers=dict(self.headers), body=body, status=status)
        )
        self.send_response(status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with WebhookReceiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def create_webhook(api, url, **fields):
    return assert_success(api.post("webhooks", json={"url": url, **fields}))


def get_webhook_error(api):
    return api.list_items("webhooks")[0]["error"]


def test_new_events_of_selected_kinds_arrive_in_order_with_valid_signatures(api, receiver):
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    camera = FakeCamera(api, name="Tür")
    camera.add_event()
    secret = create_webhook(api, receiver.url, kinds=["stranger", "changed"])["secret"]
    FakeCamera(api, "other").add_event()
    first_id, _, last_id = map(camera.add_event, ["stranger", "ended", "changed"])
    assert receiver.wait_for_event_ids(2) == [first_id, last_id]
    events = [Webhook(secret).verify(post.body, post.headers) for post in receiver.requests]
    assert events[1] == get_latest_announcement(api)
    assert secret not in api.get("webhooks").text


@pytest.mark.parametrize("dialect", ["sqlite", "postgresql"])
def test_scan_events_reach_only_webhooks_that_list_them_in_order_with_camera_events(
    start_api, request, receiver, monkeypatch, dialect
):
    url = request.getfixturevalue("postgres_url") if dialect == "postgresql" else None
    api, receiver.status = start_api(database_url=url), 500
    secret = create_webhook(api, receiver.url, kinds=["scan_done", "scan_failed", "ended"])[
        "secret"
    ]
    assert "scan_done" not in create_webhook(api, f"{receiver.url}/all")["kinds"]
    upload = {"files": {"file": ("a.jpg", encode_jpeg(load_orl_face(1, 1)))}, "params": {"wait": 1}}
    done_scan = assert_success(api.post("scans", **upload))
    camera_event_id = FakeCamera(api).add_event("ended")
    monkeypatch.setattr(scan_runner, "MAX_ATTEMPTS", 0)
    failed_scan = assert_success(api.post("scans", **upload))
    wait_until(lambda: receiver.requests)
    receiver.status = 204
    receiver.wait_for_events(4)

    posts = [post for post in receiver.requests if post.status == 204]
    assert [json.loads(post.body)["id"] for post in posts if "all" in post.path] == [
        camera_event_id
    ]
    done, ended, failed = (
        Webhook(secret).verify(post.body, post.headers) for post in posts if post.path == "/hook"
    )
    assert ended == get_latest_announcement(api)
    for event, scan, kind in [(done, done_scan, "scan_done"), (failed, failed_scan, "scan_failed")]:
        assert (event["kind"], event["scan_id"]) == (kind, scan["id"])
        assert all(event[key] == scan[key] for key in ("source", "sha256", "error", "warnings"))
        assert assert_success(api.get(event["scan"])) == scan


@pytest.mark.parametrize("status", [500, 404, 307])
def test_rejected_event_is_retried_before_later_events(api, receiver, status):
    receiver.status, camera = status, FakeCamera(api)
    create_webhook(api, receiver.url)
    event_ids = [camera.add_event(), camera.add_event()]
    wait_until(lambda: len(receiver.requests) >= 3)
    assert str(status) in get_webhook_error(api)
    assert len({(post.path, post.headers["webhook-id"]) for post in receiver.requests}) == 1
    receiver.status = 204
    assert receiver.wait_for_event_ids(2) == event_ids
    wait_until(lambda: get_webhook_error(api) is None)


def test_410_disables_webhook_until_it_is_enabled(api, receiver):
    receiver.status, camera = 410, FakeCamera(api)
    path = f"webhooks/{create_webhook(api, receiver.url)['id']}"
    event_ids = [camera.add_event()]
    wait_until(lambda: not api.list_items("webhooks")[0]["enabled"])
    assert "410" in get_webhook_error(api)
    receiver.status = 204
    event_ids.append(camera.add_event())
    time.sleep(0.3)
    assert len(receiver.requests) == 1
    assert assert_success(api.patch(path, json={"enabled": True}))["enabled"]
    assert receiver.wait_for_event_ids(2) == event_ids


def test_retry_after_delays_next_attempt(api, receiver):
    receiver.status, receiver.headers = 429, {"Retry-After": "1"}
    create_webhook(api, receiver.url)
    FakeCamera(api).add_event()
    retry_at = wait_until(lambda: api.list_items("webhooks")[0]["retry_at"])
    receiver.status = 204
    receiver.wait_for_events(1)
    assert time.time() >= datetime.fromisoformat(retry_at).timestamp()
    assert len(receiver.requests) == 2
    wait_until(lambda: api.list_items("webhooks")[0]["retry_at"] is None)


@pytest.mark.parametrize(
    ("header", "expected_time"),
    [
        ("120", 180),
        ("9" * 5000, 3660),
        ("Thu, 01 Jan 1970 00:05:00 GMT", 300),
        ("Thu Jan  1 00:05:00 1970", 300),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 60),
        ("Fri, 31 Dec 9999 23:59:59 GMT", 3660),
        *((header, None) for header in ("", "-1", "nan", "soon")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_parse_retry_after_reads_seconds_and_dates_within_bound(header, expected_time):
    assert webhook_sender.parse_retry_after(header, now=60) == expected_time


def test_retry_omits_name_of_deleted_person(api, receiver):
    receiver.status, ada = 500, api.enroll("Ada", 1)
    create_webhook(api, receiver.url)
    FakeCamera(api).add_event("known", person_id=int(ada["id"]))
    assert b"Ada" in wait_until(lambda: receiver.requests)[0].body
    assert_success(api.delete(f"people/{ada['id']}"))
    request_count = len(receiver.requests)
    wait_until(lambda: len(receiver.requests) > request_count)
    receiver.status = 204
    FakeCamera(api).add_event()
    assert "Ada" not in str(receiver.wait_for_events(1))


def test_unresponsive_receiver_blocks_neither_other_receiver_nor_shutdown(receiver, monkeypatch):
    monkeypatch.setattr(webhook_sender, "TIMEOUT_SECONDS", 3600)
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        with start_client(Settings()) as api:
            create_webhook(api, f"http://127.0.0.1:{unresponsive_server.getsockname()[1]}")
            create_webhook(api, receiver.url)
            camera = FakeCamera(api)
            first_id = camera.add_event()
            connection, _ = unresponsive_server.accept()
            second_id = camera.add_event()
            assert receiver.wait_for_event_ids(2) == [first_id, second_id]
        connection.close()


def test_one_replica_delivers_and_another_resumes_at_its_position(start_api, receiver):
    with start_client(Settings()) as owner:
        create_webhook(owner, receiver.url)
        wait_until(lambda: "webhook 1" in read_column(owner, leases.c.name))
        camera = FakeCamera(start_api())
        event_ids = [camera.add_event() for _ in range(5)]
        receiver.wait_for_events(5)
    event_ids.append(camera.add_event())
    assert receiver.wait_for_event_ids(6) == event_ids


def test_deleting_webhook_releases_its_lease(api, receiver):
    webhook = create_webhook(api, receiver.url)
    wait_until(lambda: read_column(api, leases.c.name))
    assert_success(api.delete(f"webhooks/{webhook['id']}"))
    wait_until(lambda: not read_column(api, leases.c.name))


def test_url_credentials_reach_receiver_but_not_responses_or_logs(api, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.status = 401
    webhook = create_webhook(api, receiver.url.replace("//", "//me:hunter2%40@") + "?token=hunter2")
    FakeCamera(api).add_event()
    wait_until(lambda: len(receiver.requests) >= 2)
    request = receiver.requests[0]
    assert request.path == "/hook?token=hunter2"
    assert request.headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2@').decode()}"
    assert "401" in caplog.text
    assert "hunter2" not in f"{webhook} {api.list_items('webhooks')} {caplog.text}"
