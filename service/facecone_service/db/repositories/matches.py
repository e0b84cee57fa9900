"""The stored decision on each ended track, before and after identity conflicts are resolved."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import delete, exists, func, insert, literal_column, select, update

from facecone.search import Decision
from facecone_service.db.repositories.base import Repository
from facecone_service.db.repositories.groups import GroupRepository
from facecone_service.db.repositories.tracks import SOURCE_ID, TrackRepository
from facecone_service.db.tables import matches, members, people, tracks
from facecone_service.db.unit_of_work import BATCH_SIZE, Record

_DECISION_ADAPTER = TypeAdapter(Decision)


def decode_independent_decision(row: Record) -> Decision:
    """Return the decision on the track alone."""
    return _DECISION_ADAPTER.validate_python(row.decision)


def decode_resolved_decision(row: Record) -> Decision:
    """Return the decision after conflicts with concurrent tracks were resolved."""
    decision = decode_independent_decision(row)
    return replace(decision, status=row.status, person=row.person_id, reason=row.reason)


class MatchRepository(Repository):
    def get_decisions(self, track_ids: Collection[int]) -> dict[int, Decision]:
        rows = self._uow.execute(select(matches).where(matches.c.track_id.in_(track_ids)))
        return {row.track_id: decode_independent_decision(row) for row in rows}

    def find_track_ids(self, column: str, person_ids: Collection[int]) -> Sequence[int]:
        """Return the tracks whose `person_id`, `claim` or `favourite` is one of `person_ids`."""
        query = select(matches.c.track_id).where(matches.c[column].in_(person_ids))
        return self._uow.scalars(query).all()

    def find_ambiguous_track_ids(self) -> Sequence[int]:
        # A literal, because a bound parameter would not use the partial index.
        is_ambiguous = matches.c.reason == literal_column("'close_candidates'")
        query = select(matches.c.track_id).join(tracks).where(is_ambiguous)
        return self._uow.scalars(query.where(tracks.c.gallery_id + 0 == self._gallery_id)).all()

    def find_unclear_track_ids(self, person_id: int) -> Sequence[int]:
        """Return the `unclear` tracks whose first candidate is this person."""
        query = select(matches.c.track_id).filter_by(favourite=person_id, status="unclear")
        return self._uow.scalars(query).all()

    def mark_stale(self, corrections: Sequence[Record]) -> None:
        """Include these corrections' tracks in the rematch that follows a change to people."""
        track_lists = TrackRepository(self._uow).find_on_trajectories(corrections)
        for batch in batched({row.id for rows in track_lists for row in rows}, BATCH_SIZE):
            self._uow.update_rows(matches, matches.c.track_id.in_(batch), stale=True)

    def find_stale_track_ids(self) -> Sequence[int]:
        query = select(matches.c.track_id).join(tracks).where(matches.c.stale.is_not(None))
        return self._uow.scalars(query.where(tracks.c.gallery_id + 0 == self._gallery_id)).all()

    def filter_unconfirmed(self, track_ids: Collection[int]) -> list[int]:
        """Sort `track_ids`, without the tracks that a user confirmed as a person who exists."""
        query = select(matches.c.track_id).join(people, people.c.id == matches.c.claim)
        query = query.where(matches.c.reason == "confirmed")
        conditions = (matches.c.track_id.in_(batch) for batch in batched(track_ids, BATCH_SIZE))
        return sorted(
            set(track_ids) - {*self._uow.scalars(query.where(term)) for term in conditions}
        )

    def replace_decisions(self, decisions: Mapping[int, Decision]) -> set[int | None]:
        """Store decisions by track id, and return the people that the old or new ones name."""
        statement = delete(matches).where(matches.c.track_id.in_(decisions))
        old_person_ids = self._uow.scalars(statement.returning(matches.c.claim)).all()
        spans = select(tracks.c.id, SOURCE_ID, *tracks.c["start", "end"])
        rows = [
            {
                "track_id": track_id,
                "decision": _DECISION_ADAPTER.dump_python(decision, mode="json"),
                "claim": decision.person,
                "favourite": decision.candidates[0].person if decision.candidates else None,
                "span_source": source_id,
                "span_start": round(start * 1000),
                "span_end": round(end * 1000),
                **_encode_outcome(decision),
            }
            for track_id, source_id, start, end in self._uow.execute(
                spans.where(tracks.c.id.in_(decisions))
            )
            for decision in [decisions[track_id]]
        ]
        self._uow.execute(insert(matches), rows)
        return {*old_person_ids, *(decision.person for decision in decisions.values())} - {None}

    def find_conflicting_rows(
        self, track_ids: Collection[int], person_ids: Collection[int | None]
    ) -> Sequence[Record]:
        """Return the matches that name `person_ids` and are linked to `track_ids` by overlaps."""
        is_selected = tracks.c.id.in_(track_ids)
        time_range = select(func.min(tracks.c.start), func.max(tracks.c.end)).where(is_selected)
        start, end = self._uow.execute(time_range).one()
        in_scan = tracks.c.scan_id.in_(select(tracks.c.scan_id).where(is_selected))
        on_camera = tracks.c.camera_id.in_(select(tracks.c.camera_id).where(is_selected))
        query = select(SOURCE_ID, tracks.c.start, tracks.c.end, matches).join(matches)
        query = query.where(in_scan | on_camera, matches.c.claim.in_(person_ids))
        margin = 0.0
        while True:  # widen the window until no track crosses its edges
            rows = self._uow.execute(
                query.where(tracks.c.end >= start, tracks.c.start <= end)
            ).all()
            first, last = (
                min((row.start for row in rows), default=start),
                max((row.end for row in rows), default=end),
            )
            if start <= first and last <= end:
                return rows
            start, end = (
                (first - margin if first < start else start),
                (last + margin if last > end else end),
            )
            margin = 2 * margin + 1

    def update_resolution(self, track_id: int, decision: Decision) -> None:
        self._uow.update_rows(matches, matches.c.track_id == track_id, **_encode_outcome(decision))

    def queue_for_clustering(self, track_ids: Sequence[int]) -> None:
        """Ungroup the named tracks, and regroup the archive's unnamed, ungrouped ones.

        Each returns to its former group, or else is marked as pending.
        """
        is_selected = matches.c.track_id.in_(track_ids)
        named_ids = select(matches.c.track_id).where(is_selected, matches.c.status == "known")
        GroupRepository(self._uow).suspend_members(named_ids)
        is_groupable = (
            is_selected,
            matches.c.person_id.is_(None),
            exists().where(tracks.c.id == matches.c.track_id, tracks.c.archived),
            ~exists().where(members.c.track_id == matches.c.track_id),
        )
        GroupRepository(self._uow).resume_members(select(matches.c.track_id).where(*is_groupable))
        statement = update(matches).where(*is_groupable)
        self._uow.execute(statement, {"to_group": True})


def _encode_outcome(decision: Decision) -> dict[str, Any]:
    identity = {"status": decision.status, "person_id": decision.person}
    return identity | {"reason": decision.reason, "to_group": False}
