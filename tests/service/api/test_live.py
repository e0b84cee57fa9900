import threading

import pytest
from starlette.testclient import WebSocketDenialResponse
from starlette.websockets import WebSocketDisconnect

from facecone_service.api.routes import live
from facecone_service.services import live_identification
from facecone_service.services.live_session import LiveSession
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    assert_success,
    create_bearer_key,
    get_person_name,
    wait_until,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face

LIVE_URL = f"ws://localhost{DEFAULT_GALLERY_PATH}/live"


def send_frames(socket, *people, frame_count=4):
    """Send frames that show these ORL people, and return the result for the last one."""
    jpeg = encode_jpeg(compose_scene(*(load_orl_face(person, 7) for person in people)))
    for _ in range(frame_count):
        socket.send_bytes(jpeg)
        result = socket.receive_json()
    return result


def test_socket_returns_tracks_whose_names_follow_gallery_changes(api):
    ada = api.enroll("Ada", 1)
    with api.http.websocket_connect(LIVE_URL) as socket:
        left, right = sorted(send_frames(socket, 1, 2)["tracks"], key=lambda track: track["box"])
        assert (get_person_name(left), get_person_name(right)) == ("Ada", None)
        assert left["box"][2] < 320 < right["box"][0]
        api.enroll("Bo", 2)
        assert_success(api.delete(f"people/{ada['id']}"))
        tracks = send_frames(socket, 1, 2, frame_count=1)["tracks"]
        names_by_id = {track["id"]: get_person_name(track) for track in tracks}
        assert names_by_id == {left["id"]: None, right["id"]: "Bo"}
        assert send_frames(socket)["tracks"] == []
    assert api.list_items("tracks") == []


def test_socket_returns_final_decision_when_track_ends_or_client_finishes(api, monkeypatch):
    monkeypatch.setattr(live_identification, "compute_fpir_fraction", lambda _: 1e-200)
    api.enroll("Ada", 1)
    with api.http.websocket_connect(LIVE_URL) as socket:
        assert [track["status"] for track in send_frames(socket, 1)["tracks"]] == ["unclear"]
        first_reply = wait_until(
            lambda: (reply := send_frames(socket, frame_count=1))["ended"] and reply
        )
        send_frames(socket, 1)
        socket.send_text("finish")
        for track_id, reply in [("1", first_reply), ("2", socket.receive_json())]:
            assert (reply["tracks"], reply["ended"]) == ([], [track_id])
            assert [get_person_name(track) for track in reply["ended_tracks"]] == ["Ada"]


def test_socket_reports_invalid_frame_and_stays_open(api):
    with api.http.websocket_connect(LIVE_URL) as socket:
        socket.send_text("hello")
        assert socket.receive_json()["code"] == "not_media"
        assert send_frames(socket, 1)["frame"] == 4


def test_slow_server_drops_all_but_latest_frame(api, monkeypatch):
    processing_started, all_received = threading.Event(), threading.Event()
    process_frame, put_frame = LiveSession.process_frame, live.LatestFrameBuffer._put_frame

    def process_after_all_received(*arguments):
        processing_started.set()
        all_received.wait(60)
        return process_frame(*arguments)

    def put_and_notify(buffer, frame):
        put_frame(buffer, frame)
        if frame and frame[0] == 20:
            all_received.set()

    monkeypatch.setattr(LiveSession, "process_frame", process_after_all_received)
    monkeypatch.setattr(live.LatestFrameBuffer, "_put_frame", put_and_notify)
    with api.http.websocket_connect(LIVE_URL) as socket:
        for _ in range(21):
            socket.send_bytes(encode_jpeg(compose_scene()))
            processing_started.wait(60)
        assert [socket.receive_json()["frame"] for _ in range(2)] == [0, 20]


def test_socket_requires_same_origin_and_key_that_stays_valid(api, monkeypatch):
    monkeypatch.setattr(live, "AUTH_INTERVAL_SECONDS", 0)
    key_id, key_headers = create_bearer_key(api)
    for headers, status in [({}, 401), (key_headers | {"Origin": "http://other.example"}, 403)]:
        with pytest.raises(WebSocketDenialResponse) as error_info:
            api.http.websocket_connect(LIVE_URL, headers=headers).__enter__()
        assert error_info.value.status_code == status
    with api.http.websocket_connect(LIVE_URL, headers=key_headers) as socket:
        send_frames(socket, frame_count=1)
        api.services.access.revoke_key(key_id)
        with pytest.raises(WebSocketDisconnect):
            send_frames(socket, frame_count=1)
