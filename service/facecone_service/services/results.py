"""Converts decisions and stored rows to the wire types, with people's names."""

from collections.abc import Sequence
from dataclasses import replace

from facecone.search import Decision
from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.matches import decode_resolved_decision
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.serialization import decode_boxes
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.matches import Candidate, Match
lazy from facecone_service.schemas.tracks import Track

_FOREIGN_KEYS = "scan_id", "camera_id", "group_id"


def build_matches(uow: GalleryUnitOfWork, decisions: Sequence[Decision]) -> list[Match]:
    """Return a `Match` for each decision, omitting people who were deleted after it was made."""
    person_ids = {candidate.person for decision in decisions for candidate in decision.candidates}
    person_ids.update(decision.person for decision in decisions if decision.person is not None)
    names = PersonRepository(uow).get_names(person_ids)

    def build_match(decision: Decision) -> Match:
        if decision.person is not None and decision.person not in names:
            decision = replace(decision, status="unclear", person=None, reason="person_deleted")
        candidates = [
            Candidate(person=names[candidate.person], score=candidate.score)
            for candidate in decision.candidates
            if candidate.person in names
        ]
        return Match(
            status=decision.status,
            person=None if decision.person is None else names[decision.person],
            score=candidates[0].score if candidates else None,
            threshold=decision.threshold,
            reason=decision.reason,
            candidates=candidates,
            faces_used=decision.faces_used,
            model=uow.gallery.model,
            rerank=decision.rerank,
        )

    return list(map(build_match, decisions))


def build_tracks(uow: GalleryUnitOfWork, rows: Sequence[Record]) -> list[Track]:
    """Return a `Track` for each row from `TrackSearchRepository`."""
    matches = build_matches(uow, list(map(decode_resolved_decision, rows)))
    # A track that no later person could win is not rematched, so it still has no candidates.
    unmatched = [match for match in matches if match.reason == "empty_gallery"]
    for match in unmatched if unmatched and PersonRepository(uow).has_rows() else ():
        match.reason = "no_match"
    return [
        Track(
            **dict(match),
            id=str(row.id),
            start=round(row.start, 3),
            end=round(row.end, 3),
            box=decode_boxes(row.boxes)[0, 1:].round(1).tolist(),
            face_id=str(row.face_id),
            source=row.source,
            recorded=row.recorded,
            **{key: (value := getattr(row, key)) and str(value) for key in _FOREIGN_KEYS},
        )
        for row, match in zip(rows, matches, strict=True)
    ]
