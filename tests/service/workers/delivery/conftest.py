import pytest

from facecone_service.workers import periodic_worker
from facecone_service.workers.delivery import supervisor


@pytest.fixture(autouse=True)
def short_intervals(monkeypatch):
    monkeypatch.setattr(supervisor, "INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(periodic_worker, "INITIAL_BACKOFF_SECONDS", 0.02)
