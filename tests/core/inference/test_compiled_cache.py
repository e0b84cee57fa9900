import os

import pytest

from facecone.inference import compiled_cache
from facecone.inference.compiled_cache import fetch_compiled_network


@pytest.fixture(autouse=True)
def cache_directory(monkeypatch, tmp_path):
    monkeypatch.setattr(compiled_cache, "user_cache_path", tmp_path.joinpath)
    return tmp_path / "facecone" / "compiled"


def is_cache_hit(key):
    return fetch_compiled_network(key, lambda: b"recompiled") != b"recompiled"


def test_corrupt_file_is_replaced(cache_directory):
    fetch_compiled_network("key", lambda: b"first")
    [path] = cache_directory.iterdir()
    path.write_bytes(path.read_bytes()[:-1])
    assert fetch_compiled_network("key", lambda: b"second") == b"second"
    assert fetch_compiled_network("key", lambda: b"third") == b"second"


def test_unwritable_directory_is_cache_miss(cache_directory):
    cache_directory.parent.touch()
    assert fetch_compiled_network("key", lambda: b"network") == b"network"
    assert not is_cache_hit("key")


def test_missing_home_directory_is_cache_miss(monkeypatch):
    def raise_runtime_error(_):
        raise RuntimeError("could not determine the home directory")

    monkeypatch.setattr(compiled_cache, "user_cache_path", raise_runtime_error)
    assert fetch_compiled_network("key", lambda: b"network") == b"network"


def test_least_recently_used_file_is_evicted(cache_directory, monkeypatch):
    monkeypatch.setattr(compiled_cache, "MAX_CACHE_BYTES", 250)
    for key in ("used", "unused"):
        fetch_compiled_network(key, lambda: bytes(100))
    for path in cache_directory.iterdir():
        os.utime(path, (0, 0))
    assert is_cache_hit("used")
    fetch_compiled_network("new", lambda: bytes(100))
    assert [is_cache_hit(key) for key in ("used", "new", "unused")] == [True, True, False]
