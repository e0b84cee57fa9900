"""Locates the embeddings and generated videos that are reused between runs."""

import os
import tempfile
from pathlib import Path


def get_cache_path(filename: str) -> Path:
    """Return the path of `filename` in FACECONE_BENCHMARK_CACHE, and create that directory."""
    default_directory = Path(tempfile.gettempdir(), "facecone-benchmarks")
    directory = Path(os.environ.get("FACECONE_BENCHMARK_CACHE", default_directory))
    directory.mkdir(parents=True, exist_ok=True)
    return directory / filename
