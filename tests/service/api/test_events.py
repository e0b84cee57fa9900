import json
import time
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from facecone_service import limits
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    ApiClient,
    assert_success,
    create_bearer_key,
    parse_problem,
    wait_until,
)
from tests.support.fake_camera import FakeCamera, get_latest_announcement

EVENTS_PATH = f"{DEFAULT_GALLERY_PATH}/events"


@contextmanager
def open_stream(server, path=EVENTS_PATH, **options):
    """Yield an iterator over the SSE messages that follow the stream's initial one."""
    with server.http.stream("GET", path, **options) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        messages = parse_messages(response.iter_lines())
        assert set(next(messages)) == {"retry", "id"}
        yield messages


def parse_messages(lines):
    message, deadline = {}, time.monotonic() + 30
    for line in lines:
        assert time.monotonic() < deadline, "the stream was still open after 30 s"
        if line:
            message.update([line.split(": ", 1)])
        else:
            yield message
            message = {}


def read_event_ids(messages, count):
    events = (message for message in messages if "data" in message)
    return [next(events)["id"] for _ in range(count)]


def test_stream_sends_events_of_other_replica_from_now_or_after_id(api, start_server):
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    camera, other_gallery_camera = FakeCamera(api, name="Tür\u2028\n"), FakeCamera(api, "other")
    server = start_server()
    old_ids = [camera.add_event() for _ in range(105)]
    with open_stream(server) as messages:
        other_gallery_camera.add_event()
        camera.add_scan_event()
        new_id = camera.add_event("ended")
        message = next(message for message in messages if "data" in message)
    assert set(message) == {"id", "data"}
    assert message["id"] == new_id
    assert json.loads(message["data"]) == get_latest_announcement(api)
    with open_stream(server, params={"after": 0}) as messages:
        assert read_event_ids(messages, 106) == [*old_ids, new_id]
    resume_headers = {"Last-Event-ID": old_ids[-2]}
    with open_stream(server, params={"after": 0}, headers=resume_headers) as messages:
        assert read_event_ids(messages, 2) == [old_ids[-1], new_id]


def test_stream_stays_open_until_key_is_revoked_or_gallery_is_deleted(api, start_server):
    server = start_server(FACECONE_API_KEY="k" * 40)
    key_id, headers = create_bearer_key(server, scope="enroll")
    assert_success(server.post("/v1/galleries", json={"name": "other"}))
    with (
        open_stream(server, headers=headers) as revoked_stream,
        open_stream(server, "/v1/galleries/other/events") as deleted_stream,
        open_stream(server) as valid_stream,
    ):
        assert_success(server.delete(f"/v1/keys/{key_id}"))
        assert_success(server.delete("/v1/galleries/other"))
        assert not any("data" in message for message in [*revoked_stream, *deleted_stream])
        assert next(valid_stream) == {"": "keep-alive"}


def test_stream_count_is_limited_and_shutdown_ends_streams_cleanly(api, start_server):
    server = start_server()
    with ExitStack() as stack:
        # The first client's connection pool is too small for a request beyond the limit.
        second_http = stack.enter_context(httpx.Client(base_url=server.url, timeout=120))
        second_client = ApiClient(second_http)
        stream_count = limits.MAX_EVENT_STREAMS - 1
        streams = [stack.enter_context(open_stream(server)) for _ in range(stream_count)]
        with open_stream(second_client):
            assert parse_problem(second_client.get("events")) == (429, "too_many_listeners")

        def has_free_slot():
            with second_http.stream("GET", EVENTS_PATH) as response:
                return response.is_success

        wait_until(has_free_slot)
        server.process.terminate()
        # A stream that the shutdown timeout aborts lacks its last chunk, and reading it raises.
        assert not any("data" in message for stream in streams for message in stream)
    server.process.wait(30)


@pytest.mark.parametrize("position", ["x", "-1", "9" * 30])
def test_stream_rejects_position_that_is_not_an_id(api, position):
    for options in ({"params": {"after": position}}, {"headers": {"Last-Event-ID": position}}):
        assert parse_problem(api.get("events", **options)) == (422, "bad_request")


def test_identify_key_cannot_read_events(api):
    event_id = FakeCamera(api).add_event(snapshot=b"jpeg")
    _, headers = create_bearer_key(api, scope="identify")
    for path in ("events", "events/recent", f"events/{event_id}", f"events/{event_id}/snapshot"):
        assert parse_problem(api.get(path, headers=headers)) == (403, "wrong_scope")


def test_recent_events_are_paged_and_snapshots_are_scoped_to_gallery(api):
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    camera = FakeCamera(api)
    first_id, second_id = camera.add_event(snapshot=b"jpeg"), camera.add_event("ended")
    page = assert_success(api.get("events/recent", params={"limit": 1}))
    assert [(event["id"], event["snapshot"]) for event in page["items"]] == [(second_id, None)]
    [first_event] = api.list_items("events/recent", after=page["next"])
    snapshot = api.get(first_event["snapshot"])
    assert (snapshot.content, snapshot.headers["content-type"]) == (b"jpeg", "image/jpeg")
    other_gallery_path = f"/v1/galleries/other/events/{first_id}/snapshot"
    for path in (other_gallery_path, f"events/{second_id}/snapshot", "events/x/snapshot"):
        assert parse_problem(api.get(path)) == (404, "unknown_event")
