import logging
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from sqlalchemy import update

from facecone.media import stream
from facecone_service.db import tables
from facecone_service.db.repositories.leases import LEASE_SECONDS
from facecone_service.services.container import Services
from facecone_service.settings import Settings
from facecone_service.workers import camera_supervisor
from facecone_service.workers.camera_worker import CameraWorker
from tests.support.api_client import (
    assert_success,
    create_bearer_key,
    find_free_port,
    get_person_name,
    parse_problem,
    start_client,
    wait_until,
    write_clip,
)
from tests.support.mock_cameras import (
    RtspPublisher,
    create_certificate,
    run_mediamtx,
    serve_mjpeg_camera,
)
from tests.support.samples import compose_scene, load_orl_face, write_video
from tests.support.store_access import read_column

EMPTY_SCENE = compose_scene(size=(160, 96))
LEFT_HALF = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]


@pytest.fixture(autouse=True)
def short_intervals(monkeypatch):
    monkeypatch.setattr(camera_supervisor, "IDLE_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(camera_supervisor, "ACTIVE_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(CameraWorker, "max_backoff_seconds", 0.5)


@pytest.fixture
def camera(stack):
    return stack.enter_context(serve_mjpeg_camera(EMPTY_SCENE))


def create_camera(api, url, **options):
    """Return the new camera's API path."""
    response = api.post("cameras", json={"name": "Door", "url": url, **options})
    return f"cameras/{assert_success(response)['id']}"


def wait_for_health(api, path, state, timeout=30, **expected_fields):
    def get_matching_health():
        health = assert_success(api.get(path))["health"]
        return health.items() >= {"state": state, **expected_fields}.items() and health

    return wait_until(get_matching_health, timeout)


def list_known_events(api):
    return [event for event in api.list_items("events/recent") if event["kind"] == "known"]


def compose_frames(*people):
    return [
        compose_scene(*(load_orl_face(person, photo_number) for person in people))
        for photo_number in (6, 7, 8, 9)
        for _ in range(5)
    ]


def test_rtsp_camera_identifies_person_and_is_deleted_with_its_data(start_api, stack, tmp_path):
    api = start_api(retention_days=2)
    api.enroll("Ada", 1)
    url = stack.enter_context(run_mediamtx(tmp_path)).url + "/door"
    clip_path = write_clip(tmp_path / "ada.mp4", (1,))
    publisher = stack.enter_context(closing(RtspPublisher(clip_path, url)))
    path = create_camera(api, url)
    assert get_person_name(wait_until(lambda: list_known_events(api))[0]) == "Ada"
    assert wait_for_health(api, path, "live", width=640, height=360)["fps"] > 0
    publisher.close()
    assert get_person_name(wait_until(lambda: api.list_items("tracks"))[0]) == "Ada"
    retention_seconds = read_column(api, tables.tracks.c.expires - tables.tracks.c.recorded)[0]
    assert retention_seconds == pytest.approx(2 * 86_400)

    assert_success(api.delete(path))
    assert (
        api.list_items("cameras")
        == api.list_items("tracks")
        == api.list_items("events/recent")
        == []
    )
    for response in (api.get(path), api.delete(path)):
        assert parse_problem(response) == (404, "unknown_camera")
    assert api.list_items("/v1/audit")[0]["action"] == "delete_camera"


def test_camera_ignores_faces_outside_zones_or_below_minimum_size(api, camera):
    api.enroll("Ada", 1)
    api.enroll("Bob", 2)
    camera.images = compose_frames(1, 2)
    create_camera(api, camera.url, name="Large", least_face=300)
    create_camera(api, camera.url, name="Left", zones=[LEFT_HALF])
    create_camera(api, camera.url, name="All", least_face=50)
    wait_until(lambda: len(list_known_events(api)) >= 3)
    time.sleep(0.5)
    names = {(event["camera"], get_person_name(event)) for event in list_known_events(api)}
    assert names == {("All", "Ada"), ("All", "Bob"), ("Left", "Ada")}


def test_failed_cameras_reconnect_without_affecting_healthy_one(api, stack, camera, monkeypatch):
    monkeypatch.setattr(stream, "READ_TIMEOUT_SECONDS", 1)
    rejecting_camera, stalled_camera = (
        stack.enter_context(serve_mjpeg_camera(EMPTY_SCENE)) for _ in range(2)
    )
    paths = [
        create_camera(api, server.url) for server in (camera, rejecting_camera, stalled_camera)
    ]
    for path in paths:
        wait_for_health(api, path, "live")
    _, rejecting_path, stalling_path = paths
    rejecting_camera.response, stalled_camera.images = (401, {}, b""), []
    wait_for_health(api, stalling_path, "stalled")
    wait_until(lambda: "401" in (assert_success(api.get(rejecting_path))["health"]["error"] or ""))
    assert parse_problem(api.get(f"{rejecting_path}/picture")) == (503, "no_picture")

    rejecting_camera.response, stalled_camera.images = None, [compose_scene(size=(320, 240))]
    wait_for_health(api, rejecting_path, "live", error=None)
    wait_for_health(api, stalling_path, "live", width=320)
    assert len(camera.requested_paths) == 1


def test_update_takes_effect_and_disabled_camera_is_disconnected(api, camera):
    path = create_camera(api, camera.url, cooldown=5)
    wait_for_health(api, path, "live", width=160)
    assert assert_success(api.patch(path, json={"rotation": 90}))["cooldown"] == 5
    wait_for_health(api, path, "live", width=96)
    assert assert_success(api.patch(path, json={"enabled": False}))["health"]["state"] == "disabled"
    wait_until(lambda: not camera.connections)


@pytest.mark.parametrize(
    ("url", "masked_url"),
    [
        ("ada:hunter2@{}/live?key=hunter2&hunter2", "ada:***@{}/live?key=***&***"),
        ("hunter2@{}", "***@{}"),
        ("ada:hunter2@hunter2@{}", "ada:***@{}"),
        ("{}/user=ada&password=hunter2&channel=1", "{}/user=ada&password=***&channel=1"),
    ],
)
def test_password_is_masked_in_responses_and_logs(api, caplog, url, masked_url):
    caplog.set_level(logging.DEBUG, "facecone_service")
    address = f"127.0.0.1:{find_free_port()}"
    path = create_camera(api, f"rtsp://{url.format(address)}")
    assert "refused" in wait_for_health(api, path, "offline")["error"]
    assert assert_success(api.get(path))["url"] == f"rtsp://{masked_url.format(address)}"
    assert "hunter2" not in api.get("cameras").text + api.get("/v1/audit").text + caplog.text


def test_update_with_unchanged_masked_url_keeps_password(api, camera):
    path = create_camera(api, f"{camera.url}/?key=hunter2", enabled=False)
    masked_camera = assert_success(api.get(path))
    edited_url = masked_camera["url"].replace("/?", "/other?")
    assert parse_problem(api.patch(path, json={"url": edited_url})) == (422, "masked_url")
    assert_success(api.patch(path, json=masked_camera | {"enabled": True}))
    assert wait_until(lambda: camera.requested_paths) == ["/?key=hunter2"]


def test_separate_password_needs_no_escaping(api, stack, camera, tmp_path):
    password = " p@ss/w?rd#%41+***\\[é／]\"'&; "
    camera.credentials = "ada@example", f"{password}:"  # mediamtx rejects a colon
    rtsp_server = stack.enter_context(run_mediamtx(tmp_path, credentials=("ada", password)))
    clip_path = write_video(tmp_path / "empty.mp4", [EMPTY_SCENE] * 4, rate=20)
    stack.enter_context(closing(RtspPublisher(clip_path, f"{rtsp_server.url}/door")))
    paths = [
        create_camera(api, f" {rtsp_server.url}/door\n", username=" ada ", password=password),
        create_camera(api, camera.url, username="ada@example", password=f"{password}:"),
    ]
    for path in paths:
        wait_for_health(api, path, "live")
    assert "rd" not in api.get("cameras").text + api.get("/v1/audit").text


def test_update_keeps_stored_secrets_only_for_same_origin(api, camera):
    host, other_host = camera.url.removeprefix("http://"), f"127.0.0.1:{find_free_port()}"
    path = create_camera(api, f"http://ada:old@{host}/a?key=1", enabled=False)
    for change, expected_url in [
        ({"password": "n/w"}, f"http://ada:n%2Fw@{host}/a?key=1"),
        ({"url": f"http://{host}/a?key=***", "username": "bo"}, f"http://bo:n%2Fw@{host}/a?key=1"),
        ({"url": f"http://{host}/b", "username": "bo"}, f"http://bo:n%2Fw@{host}/b"),
        ({"url": f"http://{other_host}/b", "username": "bo"}, None),
        ({"url": f"http://localhost:{camera.server_port}/b", "username": "bo"}, None),
        ({"url": f"rtsp://{host}/b", "username": "bo"}, None),
        ({"url": f"rtsp://{host}", "username": "bo", "password": "x"}, f"rtsp://bo:x@{host}"),
        ({"password": ""}, f"rtsp://bo@{host}"),
        ({"url": f"rtsp://{other_host}", "username": "***"}, None),
        ({"url": f"rtsp://{host}/c", "username": "***"}, f"rtsp://bo@{host}/c"),
        ({"url": f"rtsp://ada:y@{host}"}, f"rtsp://ada:y@{host}"),
        ({"username": ""}, f"rtsp://{host}"),
    ]:
        previous_urls = read_column(api, tables.cameras.c.url)
        response = api.patch(path, json=change)
        if expected_url is None:
            assert parse_problem(response) == (422, "password_required"), change
        expected_urls = [expected_url] if expected_url else previous_urls
        assert read_column(api, tables.cameras.c.url) == expected_urls, change


def test_duplicate_address_is_reported_and_identical_camera_is_rejected(api, camera):
    fields = {"name": "Door", "url": f"{camera.url}/a", "enabled": False}
    first_id = assert_success(api.post("cameras", json=fields))["id"]
    equivalent_url = camera.url.replace("//", "//ada:secret@") + "/a/"
    for change in ({}, {"name": "Gate", "url": equivalent_url, "allow_duplicate": False}):
        response = api.post("cameras", json=fields | change)
        assert parse_problem(response) == (409, "duplicate_camera")
        assert response.json()["camera"] == {"id": first_id, "name": "Door"}
    for change in ({"zones": [LEFT_HALF]}, {"name": "Gate"}, {"allow_duplicate": True}):
        assert assert_success(api.post("cameras", json=fields | change))["duplicate_of"] == first_id
    unique_url = {"url": fields["url"], "allow_duplicate": False}
    assert assert_success(api.patch(f"cameras/{first_id}", json=unique_url))["duplicate_of"] is None
    other_path = create_camera(api, f"{camera.url}/b", enabled=False)
    assert parse_problem(api.patch(other_path, json=unique_url)) == (409, "duplicate_camera")


def test_offline_since_survives_update_and_restart(start_api, camera):
    with start_client(Settings()) as api:
        path = create_camera(api, camera.url)
        wait_for_health(api, path, "live", offline_since=None)
        camera.response = 404, {}, b""
        health = wait_for_health(api, path, "offline")
        assert health["offline_since"] == health["last_frame"] is not None
        assert_success(api.patch(path, json={"cooldown": 5}))
        wait_for_health(api, path, "offline", offline_since=health["offline_since"])
    camera.response = 403, {}, b""
    api = start_api()
    wait_until(lambda: "403" in (assert_success(api.get(path))["health"]["error"] or ""))
    wait_for_health(api, path, "offline", offline_since=health["offline_since"])
    camera.response = None
    wait_for_health(api, path, "live", offline_since=None)


def test_invalid_camera_fields_are_rejected_without_echoing_url(api, camera):
    address = camera.url.removeprefix("http://")
    valid_fields = {"name": "Door", "url": f"rtsp://ada:hunter2@{address}", "enabled": False}
    path = create_camera(api, **valid_fields)
    for invalid_field in [
        {"url": "file:///hunter2"},
        {"url": "rtsp://"},
        {"url": f"rtsp://ada:hunter2/x@{address}"},
        {"url": f"rtsp://ada:12/hunter2@{address}"},
        {"url": f"rtsp://ada:hunter2@[{address}"},
        {"url": f"http://{address}/hunter2\r\nHost: x"},
        {"url": valid_fields["url"] * 100},
        {"url": None},
        {"username": "ada:hunter2"},
        {"password": "hunter2\0"},
        {"password": "hunter2" * 20},
        {"name": " "},
        {"rotation": 45},
        {"zones": [LEFT_HALF[:2]]},
        {"zones": [[*LEFT_HALF, [2, 0]]]},
        {"cooldown": -1},
        {"tls_certificate": "hunter2"},
        {"tls_certificate": "hunter2 é"},
        {"tls_certificate": ""},
        {"tls_hostname": "door\0"},
    ]:
        creation = api.post("cameras", json=valid_fields | invalid_field)
        for response in (creation, api.patch(path, json=invalid_field)):
            assert response.status_code == 422, invalid_field
            assert "hunter2" not in response.text, invalid_field


def test_camera_connects_once_its_own_certificate_is_set(api, stack, tmp_path):
    certificate = create_certificate(tmp_path / "camera.pem", "DNS:door.example")
    camera = stack.enter_context(serve_mjpeg_camera(EMPTY_SCENE, certificate=certificate))
    path = create_camera(api, camera.url, tls_hostname="door.example")
    assert "certificate" in wait_for_health(api, path, "offline")["error"]
    pem, private_key = certificate.read_text(), certificate.with_suffix(".key").read_text()
    assert api.patch(path, json={"tls_certificate": pem + private_key}).status_code == 422
    assert_success(api.patch(path, json={"tls_certificate": pem}))
    wait_for_health(api, path, "live")


def test_cameras_require_admin_of_their_gallery(start_api, camera):
    api = start_api(api_key="k" * 40)
    api.http.headers["Authorization"] = f"Bearer {'k' * 40}"
    path = create_camera(api, camera.url, enabled=False)
    assert_success(api.post("/v1/galleries", json={"name": "other"}))
    assert parse_problem(api.delete(f"/v1/galleries/other/{path}")) == (404, "unknown_camera")
    _, enroll_headers = create_bearer_key(api, scope="enroll")
    assert api.get("cameras", headers=enroll_headers).status_code == 403


def test_one_replica_owns_camera_and_another_takes_over(start_server, start_api, camera):
    owner = start_server()
    path = create_camera(owner, camera.url)
    wait_for_health(owner, path, "live")
    standby = start_server()
    jpeg = np.frombuffer(standby.get(f"{path}/picture").content, np.uint8)
    assert cv2.imdecode(jpeg, cv2.IMREAD_COLOR).shape == EMPTY_SCENE.shape
    assert len(camera.requested_paths) == 1

    owner.kill()
    camera.images = [compose_scene(size=(320, 240))]
    with closing(Services(Settings())) as services, services.database.begin_exclusive() as uow:
        expires = tables.leases.c.expires
        uow.execute(update(tables.leases).values(expires=expires - LEASE_SECONDS))
    wait_for_health(standby, path, "live", width=320, timeout=LEASE_SECONDS * 0.8)
    assert len(camera.requested_paths) == 2

    camera.images = []
    standby.process.terminate()
    standby.process.wait(20)
    start_api()
    wait_until(lambda: len(camera.requested_paths) == 3, LEASE_SECONDS / 2)
