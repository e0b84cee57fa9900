"""Translates FFmpeg's connection errors into advice. No message contains any part of the URL."""

import errno
import socket
import ssl
from urllib.parse import urlsplit

lazy import av

DEFAULT_PORTS = {"rtsp": 554, "rtsps": 322, "http": 80, "https": 443}
_TLS_SCHEMES = "rtsps", "https"
_HANDSHAKE_TIMEOUT_SECONDS = 2.0
_PROTOCOL_ADVICE = (
    "that the start of the address (rtsp, rtsps, http or https) is right for its port"
)
_PATH_ADVICE = "the path of the stream, at the end of the address"
NO_RESPONSE_MESSAGE = (
    "The camera sends no frames. Check that it is switched on, the host and port in its address, "
    f"and {_PROTOCOL_ADVICE}"
)


def describe_open_error(error: av.FFmpegError | OSError, url: str) -> str:
    """Return the cause of the `error` that opening `url` raised, and what to check."""
    match error:
        case av.HTTPUnauthorizedError() if "@" not in url:
            return "The camera requires a user name and password (401). Enter them"
        case av.HTTPUnauthorizedError():
            return "The camera rejected the user name or password (401). Enter them again"
        case av.HTTPForbiddenError():
            return (
                "The camera denies access (403). Check the user name and password, "
                "and that this user may view the stream"
            )
        case av.HTTPNotFoundError():
            return f"The camera has no such stream (404). Check {_PATH_ADVICE}"
        case av.HTTPServerError() | av.HTTPTooManyRequestsError():
            return "The camera is busy or has failed. Close its other viewers, or restart it"
        case av.HTTPClientError():
            return f"The camera rejected the request. Check {_PATH_ADVICE}, and {_PROTOCOL_ADVICE}"
        case _ if error.errno == errno.ECONNREFUSED:
            return (
                "The connection was refused. Check the port in the address, "
                "and that streaming is enabled on the camera"
            )
        case _ if error.errno in (errno.EHOSTUNREACH, errno.ENETUNREACH, errno.ETIMEDOUT):
            return (
                "The camera cannot be reached. Check that it is switched on, "
                "and the host in its address"
            )
        case _ if error.errno == errno.EIO and (cause := _diagnose_io_error(url)):
            return cause
    return (
        "The camera cannot be read: it sends no video in a known format (web pages and playlists "
        f"are not read). Check {_PATH_ADVICE}, and {_PROTOCOL_ADVICE}"
    )


def _diagnose_io_error(url: str) -> str | None:
    """Distinguish the DNS, handshake and certificate errors, which FFmpeg all reports as EIO."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or DEFAULT_PORTS[parts.scheme]
        socket.getaddrinfo(host, port)
    except socket.gaierror, ValueError:
        return "The host name was not found. Check its spelling, or use the camera's IP address"
    if parts.scheme not in _TLS_SCHEMES:
        return None
    if not _supports_tls(host, port):
        return (
            f"The port does not accept encrypted connections. Start the address with "
            f"{parts.scheme.removesuffix('s')}://, or use the camera's TLS port"
        )
    return (
        "The camera cannot be read. Check that its certificate is trusted, unexpired, and names "
        f"its host, and check {_PATH_ADVICE}"
    )


def _supports_tls(host: str, port: int) -> bool:
    """Return whether a handshake succeeds with any certificate. No data is sent after it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        with socket.create_connection((host, port), _HANDSHAKE_TIMEOUT_SECONDS) as connection:
            context.wrap_socket(connection, server_hostname=host).close()
    except OSError:
        return False
    return True
