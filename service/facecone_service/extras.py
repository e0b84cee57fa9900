"""Checks for optional dependencies."""

from importlib.util import find_spec

from facecone.errors import UnavailableError


def require_extra(module: str, extra: str) -> None:
    """Raise `missing_extra` unless `module`, which the package's `extra` provides, is installed."""
    if find_spec(module) is None:
        detail = f"These settings need {module}: install facecone with its extra [{extra}]"
        raise UnavailableError("missing_extra", detail)
