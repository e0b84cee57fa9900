"""Combines a camera's URL with separate credentials, and compares the URLs of streams."""

import unicodedata
from urllib.parse import SplitResult, quote, urlsplit

from facecone.errors import InvalidInputError
from facecone.media.stream_errors import DEFAULT_PORTS
from facecone_service.schemas.cameras import CameraChange, NewCamera
from facecone_service.urls import MASK, mask_url, validate_camera_url

_MAX_USERINFO_BYTES = {"rtsp": 127, "rtsps": 127, "http": 1023, "https": 1023}
"""FFmpeg silently truncates longer credentials."""

type _Origin = tuple[str, str | None, int | None]


def build_camera_url(request: NewCamera | CameraChange, stored_url: str = "") -> str:
    """Return the URL to store for `request`, with the secrets that it keeps from `stored_url`."""
    has_url = "url" in request.model_fields_set
    url = _unmask_url(request.url.strip(), stored_url) if has_url else stored_url
    if request.username is None and request.password is None:
        return url
    parts = urlsplit(url)
    username, password = parts.username or "", parts.password
    if request.username is not None:
        username = _encode_username(request.username.strip(), parts, stored_url)
    if request.password is not None:
        password = _encode_credential(request.password.get_secret_value())
    elif not username:
        password = None
    elif password is None and (password := urlsplit(stored_url).password):
        _require_same_origin(parts, stored_url)
    userinfo = f"{username}:{password}" if password else username
    if (size := len(userinfo.encode())) > (max_size := _MAX_USERINFO_BYTES[parts.scheme]):
        detail = (
            f"The user name and password have {size} bytes in the address, where most symbols "
            f"take 3. The limit is {max_size}"
        )
        raise InvalidInputError("bad_password", detail)
    return _replace_userinfo(url, userinfo)


def compute_stream_key(url: str) -> tuple[_Origin, str, str]:
    """Return a value that is equal for URLs that differ only in credentials or notation."""
    parts = urlsplit(url)
    return _get_origin(parts), parts.path.rstrip("/"), parts.query


def _unmask_url(url: str, stored_url: str) -> str:
    """Restore the secrets if `url` is the masked `stored_url`, with or without its credentials."""
    if stored_url:
        for known_url in (stored_url, _replace_userinfo(stored_url, "")):
            if url == mask_url(known_url):
                return known_url
    return validate_camera_url(url)


def _encode_username(username: str, parts: SplitResult, stored_url: str) -> str:
    if ":" in username:
        raise InvalidInputError("bad_username", "The user name must not contain a colon")
    if username == MASK and stored_url:  # a user name without a password is masked, as a token
        _require_same_origin(parts, stored_url)
        return urlsplit(stored_url).username or ""
    return _encode_credential(username)


def _encode_credential(text: str) -> str:
    """Percent-encode `text`, except letters of any script, which would take 3 times the bytes."""
    if any(char == "\0" or unicodedata.category(char) == "Cs" for char in text):
        detail = "The user name or password contains a NUL or an unpaired surrogate"
        raise InvalidInputError("bad_password", detail)
    return "".join(char if char.isalnum() else quote(char, safe="!$&'(),;=") for char in text)


def _require_same_origin(parts: SplitResult, stored_url: str) -> None:
    if _get_origin(parts) != _get_origin(urlsplit(stored_url)):
        detail = "Enter the password again: it is not sent to another host, port or protocol"
        raise InvalidInputError("password_required", detail)


def _get_origin(parts: SplitResult) -> _Origin:
    return parts.scheme, parts.hostname, parts.port or DEFAULT_PORTS.get(parts.scheme)


def _replace_userinfo(url: str, userinfo: str) -> str:
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return parts._replace(netloc=f"{userinfo}@{host}" if userinfo else host).geturl()
