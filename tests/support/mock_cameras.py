"""Cameras on loopback: mediamtx for RTSP, and an HTTP server for MJPEG."""

import json
import ssl
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from fractions import Fraction
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle

import av

from tests.support.api_client import find_free_port
from tests.support.samples import encode_jpeg
from tests.support.servers import Daemon, find_program


def create_certificate(path, alternative_name, issuer=None):
    """Write a certificate to `path`, and its key beside it. `issuer` is a CA's certificate path."""
    arguments = [
        *["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
        *("-subj", f"/CN={path.stem}", "-out", path, "-keyout", path.with_suffix(".key")),
        *("-addext", f"basicConstraints=CA:{'FALSE' if alternative_name else 'TRUE'}"),
        *(("-addext", f"subjectAltName={alternative_name}") if alternative_name else ()),
        *(("-CA", issuer, "-CAkey", issuer.with_suffix(".key")) if issuer else ()),
    ]
    subprocess.run([find_program("openssl"), *arguments], check=True, capture_output=True)
    return path


def run_mediamtx(directory, certificate=None, credentials=None):
    """Return an RTSP server, not yet started. Its `url` plus any path is a camera's URL.

    With the path of a `certificate`, it serves the same paths under `tls_url` too.
    Readers must send `credentials`, a user name and password, if they are passed.
    """
    port, tls_port = find_free_port(), find_free_port()
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "readTimeout": "120s",
        "paths": {"all_others": {}},
    } | dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False)
    if certificate:
        settings |= {
            "rtspEncryption": "optional",
            "rtspsAddress": f"127.0.0.1:{tls_port}",
            "rtspServerCert": str(certificate),
            "rtspServerKey": str(certificate.with_suffix(".key")),
        }
    if credentials:
        username, password = credentials
        password_hash = f"sha256:{b64encode(sha256(password.encode()).digest()).decode()}"
        settings["authInternalUsers"] = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": username, "pass": password_hash, "permissions": [{"action": "read"}]},
        ]
    config_path = directory / f"mediamtx-{port}.yml"
    config_path.write_text(json.dumps(settings))
    server = Daemon(port, find_program("mediamtx"), config_path, cwd=directory)
    server.url, server.tls_url = f"rtsp://127.0.0.1:{port}", f"rtsps://127.0.0.1:{tls_port}"
    return server


class RtspPublisher(threading.Thread):
    """Publishes a clip's packets in a loop, as `ffmpeg -re -c copy` does, but at known times.

    Frame `start_index + n` of the loop is sent at `start_time + n / rate`.
    The clip must have no B-frames.
    """

    def __init__(self, clip, url, start_index=0):
        super().__init__(daemon=True)
        self.is_paused = False
        self._stop_event = threading.Event()
        self._output = av.open(url, "w", "rtsp", container_options={"rtsp_transport": "tcp"})
        with av.open(str(clip)) as source:
            self._rate = round(float(source.streams.video[0].guessed_rate))
            self._stream = self._output.add_stream_from_template(source.streams.video[0])
            packets = [bytes(packet) for packet in source.demux() if packet.size]
        self._packets = packets[start_index:] + packets[:start_index]
        self._output.start_encoding()
        self.start_time = time.time()
        self.start()

    def run(self):
        with suppress(av.FFmpegError), self._output:
            for index, content in zip(count(), cycle(self._packets)):
                if self._stop_event.wait(self.start_time + index / self._rate - time.time()):
                    return
                packet = av.Packet(content)
                packet.stream, packet.time_base = self._stream, Fraction(1, self._rate)
                packet.pts = packet.dts = index
                if not self.is_paused:
                    self._output.mux(packet)

    def close(self):
        self._stop_event.set()
        self.join()


@contextmanager
def serve_mjpeg_camera(*images, certificate=None):
    """Serve `images` as MJPEG in a loop, and yield the server.

    With no `server.images`, it sends no frames. `server.response`, a tuple of status, headers and
    body, replaces the stream. `server.requested_paths` lists the requested paths, and
    `server.connections` holds the open connections. Clients must send `server.credentials`, a user
    name and password, if they are set.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _MjpegHandler) as server:
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' if certificate else ''}://127.0.0.1:{server.server_port}"
        server.images, server.response, server.is_running = images, None, True
        server.connections, server.requested_paths = set(), []
        server.credentials = None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.is_running = False
            server.shutdown()


class _MjpegHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        self.server.connections.add(self)
        stream_response = 200, {"Content-Type": "multipart/x-mixed-replace;boundary=frame"}, None
        status, headers, body = self._check_credentials() or self.server.response or stream_response
        with suppress(OSError):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self._stream_images() if body is None else self.wfile.write(body)
        self.server.connections.remove(self)

    def _check_credentials(self):
        """Return the response 401 unless the request has the server's credentials."""
        token = b64encode(":".join(self.server.credentials or ()).encode()).decode()
        if token and self.headers["Authorization"] != f"Basic {token}":
            return 401, {"WWW-Authenticate": 'Basic realm="camera"'}, b""
        return None

    def _stream_images(self):
        for index in count():
            if not self.server.is_running or self.server.response:
                return
            if images := self.server.images:
                jpeg = encode_jpeg(images[index % len(images)])
                part_header = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}"
                self.wfile.write(f"{part_header}\r\n\r\n".encode() + jpeg + b"\r\n")
            time.sleep(0.05)

    def log_message(self, *_):
        pass
