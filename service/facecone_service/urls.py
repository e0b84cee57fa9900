"""Camera and webhook URLs, which are stored whole and shown with their secrets masked."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from facecone.errors import InvalidInputError
from facecone.media.stream import check_url_scheme

MASK = "***"
_PASSWORD_IN_PATH = re.compile(r"((?:pass[a-z]*|pwd|token)=)[^&]*", re.IGNORECASE)


def validate_camera_url(url: str) -> str:
    """Return `url`, or raise if it is masked or the end of its password is ambiguous."""
    check_url_scheme(url)
    if MASK in url:
        detail = f"The address contains {MASK}: enter the hidden value, or write each * as %2A"
        raise InvalidInputError("masked_url", detail)
    with suppress(ValueError):
        parts = urlsplit(url)
        is_escaped = url.isprintable() and not {" ", "#"} & set(url)
        has_host = parts.hostname and parts.port != 0
        if is_escaped and has_host and "@" not in parts.path + parts.query:
            return url
    detail = (
        "The address must be like rtsp://host:554/path, with a port from 1 to 65535, and no space, "
        "# or @. Enter the user name and password in their own fields"
    )
    raise InvalidInputError("bad_url", detail)


def mask_url(url: str) -> str:
    """Replace the password, passwords in the path and all query values with `MASK`."""
    parts = urlsplit(url)
    userinfo, at_sign, host = parts.netloc.rpartition("@")
    return parts._replace(
        netloc=f"{_mask_value(userinfo, ':')}{at_sign}{host}",
        path=_PASSWORD_IN_PATH.sub(rf"\1{MASK}", parts.path),
        query="&".join(_mask_value(pair, "=") for pair in parts.query.split("&")),
    ).geturl()


def _mask_value(pair: str, separator: str) -> str:
    """Mask the value of a name-value pair. Text with no value may be a token, and is all masked."""
    name, _, value = pair.partition(separator)
    return f"{name}{separator}{MASK}" if value.strip("=") else pair and MASK
