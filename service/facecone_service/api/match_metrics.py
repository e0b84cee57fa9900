"""Counts the API's matches. Commands share the services, but do not import Prometheus."""

from facecone_service import metrics
from facecone_service.schemas.matches import Match


def count_match(match: Match) -> Match:
    """Increment the counter for `match.status`, and return `match`."""
    metrics.MATCHES.labels(match.status).inc()
    return match
