"""Open-set identification of a probe: shortlist, rescore, rerank and decide."""

from facecone.search.calibration import Calibration
from facecone.search.cohort import Cohort
from facecone.search.cooccurrence import resolve_identity_conflicts
from facecone.search.decision import (
    DEFAULT_FALSE_NAME_RATE,
    Decision,
    RankedCandidate,
    Status,
    confirm_decision,
)
from facecone.search.rerank import Rerank
from facecone.search.searcher import Searcher
from facecone.search.vectors import parse_vectors

__all__ = [
    "DEFAULT_FALSE_NAME_RATE",
    "Calibration",
    "Cohort",
    "Decision",
    "RankedCandidate",
    "Rerank",
    "Searcher",
    "Status",
    "confirm_decision",
    "parse_vectors",
    "resolve_identity_conflicts",
]
