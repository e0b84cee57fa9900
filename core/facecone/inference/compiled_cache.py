"""Keeps compiled networks in the user's cache directory. Any of its files may be deleted."""

import hashlib
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

MAX_CACHE_BYTES = 500_000_000
"""Above this total size, the least recently used files are deleted."""
_CHECKSUM_BYTES = 4


def fetch_compiled_network(key: str, compile_network: Callable[[], bytes]) -> bytes:
    """Return the result of `compile_network`, which `key` must determine.

    A file that is missing or corrupt is a cache miss, and a failure to write one is ignored.
    """
    try:
        path = user_cache_path("facecone") / "compiled" / hashlib.sha256(key.encode()).hexdigest()
    except RuntimeError:  # the user has no home directory
        return compile_network()
    with suppress(OSError), path.open("rb", buffering=0) as file:
        checksum, network = file.read(_CHECKSUM_BYTES), file.read()
        if checksum == _compute_checksum(network):
            with suppress(OSError):
                path.touch()
            return network
    network = compile_network()
    with suppress(OSError):
        _write_file(path, network)
        _evict_files(path.parent)
    return network


def compute_digest(path: Path) -> str:
    """Return the file's SHA-256, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _compute_checksum(network: bytes) -> bytes:
    return zlib.crc32(network).to_bytes(_CHECKSUM_BYTES)


def _write_file(path: Path, network: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial_path = path.with_name(f"{uuid4()}.partial")
    try:
        with partial_path.open("wb") as file:
            file.writelines([_compute_checksum(network), network])
        partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def _evict_files(directory: Path) -> None:
    total_bytes = 0
    for path in sorted(directory.iterdir(), key=lambda path: -path.stat().st_mtime_ns):
        total_bytes += path.stat().st_size
        if total_bytes > MAX_CACHE_BYTES:
            path.unlink()
