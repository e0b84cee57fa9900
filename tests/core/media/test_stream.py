import os
import threading
import time
import traceback
from contextlib import ExitStack, closing
from itertools import islice

import numpy as np
import pytest

from facecone.errors import InvalidInputError, UnavailableError
from facecone.media import stream
from facecone.media.stream import CameraStream, StreamStalledError
from facecone.media.tls import TlsConfig
from tests.support.api_client import find_free_port, wait_until
from tests.support.mock_cameras import (
    RtspPublisher,
    create_certificate,
    run_mediamtx,
    serve_mjpeg_camera,
)
from tests.support.samples import compose_scene, write_video

GRAY_IMAGE = compose_scene(size=(160, 96))
PROXY_VARIABLES = "http_proxy", "https_proxy", "all_proxy"


def read_first_frame(url, **options):
    with closing(CameraStream(url, **options).read_frames()) as frames:
        return next(frames)


@pytest.fixture(scope="module")
def rtsp_url(tmp_path_factory):
    with run_mediamtx(tmp_path_factory.mktemp("rtsp")) as server:
        yield server.url


@pytest.fixture
def clip(tmp_path):
    """Return a clip in which each frame is 5 levels brighter than the previous one."""
    frames = [compose_scene(size=(160, 96), gray_level=20 + 5 * index) for index in range(40)]
    return write_video(tmp_path / "clip.mp4", frames, rate=40)


@pytest.mark.parametrize(
    "url", ["", "clip.mp4", "file:clip.mp4", "concat:a|b", "tcp://127.0.0.1:1", "pipe:0"]
)
def test_camera_stream_rejects_other_url_schemes(url):
    with pytest.raises(InvalidInputError, match="must begin with"):
        CameraStream(url)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_read_frames_rotates_mjpeg_clockwise(rotation):
    image = GRAY_IMAGE.copy()
    image[:48, :80] = 250
    with serve_mjpeg_camera(image) as camera:
        frame = read_first_frame(camera.url, rotation=rotation)
    assert np.abs(frame.image - np.rot90(image, -rotation // 90).astype(int)).mean() < 3
    assert not frame.is_recorded


def test_read_frames_follows_resolution_change():
    with (
        serve_mjpeg_camera(GRAY_IMAGE) as camera,
        closing(CameraStream(camera.url).read_frames()) as frames,
    ):
        assert next(frames).size == (160, 96)
        camera.images = [compose_scene(size=(320, 240))]
        assert (240, 320, 3) in (frame.image.shape for frame in islice(frames, 100))


def test_read_frames_raises_when_connection_is_lost(rtsp_url, clip):
    with closing(RtspPublisher(clip, f"{rtsp_url}/dropped")):
        frames = CameraStream(f"{rtsp_url}/dropped").read_frames()
        next(frames)
    with pytest.raises(UnavailableError):
        list(frames)


def test_read_frames_drops_backlog_for_slow_consumer(rtsp_url, clip, monkeypatch):
    monkeypatch.setattr(stream, "_MAX_QUEUED_PACKETS", 8)
    with (
        closing(RtspPublisher(clip, f"{rtsp_url}/slow")),
        closing(CameraStream(f"{rtsp_url}/slow").read_frames()) as frames,
    ):
        first_frame = next(frames)
        time.sleep(1)
        assert next(frames).time > first_frame.time + 0.5


def test_read_frames_raises_stalled_after_read_timeout(monkeypatch):
    monkeypatch.setattr(stream, "READ_TIMEOUT_SECONDS", 0.4)
    with serve_mjpeg_camera(GRAY_IMAGE) as camera:
        frames = CameraStream(camera.url).read_frames()
        next(frames)
        camera.images = []
        with pytest.raises(StreamStalledError):
            list(frames)


def test_close_ends_read_frames_while_camera_sends_nothing():
    with serve_mjpeg_camera() as camera:
        camera_stream = CameraStream(camera.url)
        threading.Thread(
            target=lambda: wait_until(lambda: camera.requested_paths) and camera_stream.close()
        ).start()
        assert list(camera_stream.read_frames()) == []


@pytest.mark.parametrize("scheme", ["rtsp", "rtsps", "http", "https"])
def test_connection_error_omits_password(scheme):
    url = f"{scheme}://ada:hunter2@127.0.0.1:{find_free_port()}/?key=hunter2"
    with pytest.raises(UnavailableError, match="refused") as error_info:
        read_first_frame(url)
    assert "hunter2" not in "".join(traceback.format_exception(error_info.value))


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def test_connection_errors_say_what_to_check(stack, tmp_path, clip, monkeypatch):
    certificate = create_certificate(tmp_path / "camera.pem", "IP:127.0.0.1")
    rtsp_server = stack.enter_context(run_mediamtx(tmp_path, certificate, ("ada", "right")))
    stack.enter_context(closing(RtspPublisher(clip, f"{rtsp_server.url}/door")))
    camera, missing_page, web_page, tls_camera = (
        stack.enter_context(serve_mjpeg_camera(GRAY_IMAGE, certificate=path))
        for path in (None, None, None, certificate)
    )
    camera.credentials = "ada", "right"
    missing_page.response = 404, {}, b""
    web_page.response = 200, {"Content-Type": "text/html"}, b"<html>Sign in</html>"
    rtsp, rtsps, http, https = (
        url.partition("//")[2]
        for url in (rtsp_server.url, rtsp_server.tls_url, camera.url, tls_camera.url)
    )
    invalid_host = "door..invalid"  # the resolver rejects an empty label without a DNS query
    expected_urls = {
        "requires a user name": [f"rtsp://{rtsp}/door", camera.url],
        "rejected the user name or password": [f"rtsp://ada:x@{rtsp}/door", f"http://ada:x@{http}"],
        "no such stream.*Check the path": [f"rtsp://ada:right@{rtsp}/other", missing_page.url],
        "Check the path": [rtsp_server.url, web_page.url],
        "Check the port": [f"{name}://127.0.0.1:{find_free_port()}" for name in ("rtsp", "http")],
        "host name was not found": [f"{name}://{invalid_host}/a" for name in ("rtsp", "https")],
        "right for its port": [
            *(f"rtsp://{address}/door" for address in (rtsps, http)),
            *(f"http://{address}/door" for address in (rtsp, rtsps, https)),
        ],
        "Start the address with http://": [f"https://{http}"],
        "certificate": [f"rtsps://{rtsps}/door", tls_camera.url],
    }
    for expected_message, urls in expected_urls.items():
        for url in urls:
            with pytest.raises(UnavailableError, match=expected_message):
                read_first_frame(url)
    monkeypatch.setattr(stream, "OPEN_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(StreamStalledError, match="right for its port"):
        read_first_frame(f"rtsps://{rtsp}/door")


def test_playlist_or_redirect_cannot_open_local_file(clip):
    hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nfile:{clip}\n#EXT-X-ENDLIST\n"
    responses = [
        (200, {"Content-Type": "application/vnd.apple.mpegurl"}, hls.encode()),
        (200, {}, f"ffconcat version 1.0\nfile 'file:{clip}'\n".encode()),
        (302, {"Location": f"file://{clip}"}, b""),
    ]
    with serve_mjpeg_camera() as camera:
        for camera.response in responses:
            with pytest.raises(UnavailableError, match="cannot be read"):
                read_first_frame(f"{camera.url}/list.m3u8")


@pytest.fixture(params=["https", "rtsps", "redirect"])
def serve_tls_camera(request, stack, tmp_path, clip):
    """A factory that serves a stream with the given certificate, and returns its URL."""

    def serve_camera(certificate):
        if request.param == "rtsps":
            server = stack.enter_context(run_mediamtx(tmp_path, certificate))
            stack.enter_context(closing(RtspPublisher(clip, f"{server.url}/door")))
            return f"{server.tls_url}/door"
        camera = stack.enter_context(serve_mjpeg_camera(GRAY_IMAGE, certificate=certificate))
        if request.param == "https":
            return camera.url
        redirecting_server = stack.enter_context(serve_mjpeg_camera())
        redirecting_server.response = 302, {"Location": camera.url}, b""
        return redirecting_server.url

    return serve_camera


def is_readable(url, **tls_fields):
    try:
        return read_first_frame(url, tls=TlsConfig(**tls_fields)).size == (160, 96)
    except UnavailableError:
        return False


def test_certificate_needs_trusted_ca_and_matching_host(serve_tls_camera, tmp_path, monkeypatch):
    authority = create_certificate(tmp_path / "authority.pem", None)
    url, other_ip_url, other_name_url = (
        serve_tls_camera(create_certificate(tmp_path / f"{index}.pem", name, authority))
        for index, name in enumerate(["IP:127.0.0.1", "IP:127.0.0.2", "DNS:door.example"])
    )
    assert not is_readable(url)
    assert is_readable(url, certificate=authority.read_text())
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert is_readable(url)
    assert not is_readable(other_ip_url)
    assert not is_readable(other_name_url)
    assert not is_readable(other_name_url.replace("127.0.0.1", "localhost"))


def test_self_signed_certificate_is_accepted_only_if_configured(serve_tls_camera, tmp_path):
    path = create_certificate(tmp_path / "camera.pem", "DNS:door.example")
    url, pem = serve_tls_camera(path), path.read_text()
    other_pem = create_certificate(tmp_path / "other.pem", "DNS:door.example").read_text()
    assert is_readable(url, certificate=pem, hostname="door.example")
    assert is_readable(url, verify=False)
    assert not is_readable(url, hostname="door.example")
    assert not is_readable(url, certificate=other_pem, hostname="door.example")
    assert not is_readable(url, certificate=pem, hostname="other.example")
    assert not is_readable(url, certificate=pem)


def test_camera_stream_ignores_proxy_variables(serve_tls_camera, tmp_path, monkeypatch):
    url = serve_tls_camera(create_certificate(tmp_path / "camera.pem", "IP:127.0.0.1"))
    with serve_mjpeg_camera() as proxy:
        proxy.response = 502, {}, b""
        for name, value in {"no_proxy": "", **dict.fromkeys(PROXY_VARIABLES, proxy.url)}.items():
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.upper(), value)
        assert is_readable(url, verify=False)
    assert proxy.requested_paths == []
    assert os.environ["http_proxy"] == proxy.url
