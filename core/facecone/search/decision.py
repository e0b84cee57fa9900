"""The decision rule, which maps a probe's scores to `known`, `unknown` or `unclear`."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from facecone.search.calibration import Calibration
from facecone.search.probe import Probe
from facecone.search.rerank import Rerank

Status = Literal["known", "unknown", "unclear"]

CONFIRMED = "confirmed"
DEFAULT_FALSE_NAME_RATE = 0.003
"""The default target FPIR: the fraction of impostor tracks that may be matched to a person."""


@dataclass(frozen=True)
class RankedCandidate:
    """A person's id and score. The field names are stored as JSON keys."""

    person: int
    score: float


@dataclass(frozen=True)
class Decision:
    """The result of identifying one probe. The field names are stored as JSON keys."""

    status: Status
    person: int | None
    """The matched person's id; None unless `status` is `known`."""
    score: float | None
    """The best candidate's score, in 0..1. It is not a probability."""
    threshold: float
    reason: str
    """`match` or `confirmed` if known; `no_match` or `empty_gallery` if unknown; if unclear,
    `weak_evidence`, `faces_disagree`, `near_threshold`, `close_candidates`, `shared_frame` or
    `small_gallery`."""
    candidates: list[RankedCandidate]
    """By descending score."""
    faces_used: int
    """The number of pooled faces."""
    rerank: Rerank
    """The reranker that was applied: `none` if the requested one had too little training data."""


@dataclass(frozen=True)
class Threshold:
    """The score that a name requires."""

    value: float
    uncertainty: float = 0.0
    """How far `value` was raised because few impostor scores are known; infinite if too few."""


def make_decision(
    probe: Probe,
    candidates: list[RankedCandidate],
    threshold: Threshold,
    calibration: Calibration,
    *,
    rerank: Rerank,
    top: int,
) -> Decision:
    """Apply the decision rule to `candidates`, sorted by descending score, and list `top`."""
    scores = [candidate.score for candidate in candidates]
    status, reason = _classify_scores(probe, scores, threshold, calibration)
    return Decision(
        status=status,
        person=candidates[0].person if status == "known" else None,
        score=scores[0] if scores else None,
        threshold=threshold.value,
        reason=reason,
        candidates=candidates[:top],
        faces_used=len(probe.faces),
        rerank=rerank,
    )


def confirm_decision(decision: Decision, person: int) -> Decision:
    """Return `decision` with the person id that a user confirmed."""
    return replace(decision, status="known", person=person, reason=CONFIRMED)


def _classify_scores(
    probe: Probe, scores: list[float], threshold: Threshold, calibration: Calibration
) -> tuple[Status, str]:
    if probe.is_inconsistent:
        return "unclear", "faces_disagree"
    if probe.faces.total_weight < calibration.least_evidence:
        return "unclear", "weak_evidence"
    if scores and threshold.uncertainty == math.inf:
        return "unclear", "small_gallery"
    if scores and scores[0] >= threshold.value:
        if len(scores) > 1 and scores[0] - scores[1] < calibration.margin:
            return "unclear", "close_candidates"
        return "known", "match"
    # Poor faces have correlated errors, so many of them do not add up to one good face.
    if probe.faces.weights.max() < calibration.good_evidence:
        return "unclear", "weak_evidence"
    if not scores:
        return "unknown", "empty_gallery"
    if scores[0] >= threshold.value - threshold.uncertainty - calibration.doubt:
        return "unclear", "near_threshold"
    return "unknown", "no_match"
