"""The input and the output of clustering tracks into groups."""

from collections.abc import Collection, Mapping, Sequence
from itertools import batched

import numpy as np
from sqlalchemy import and_, exists, func, insert, select

from facecone.clustering import UNASSIGNED, ClusteringInput, TimeSpans
from facecone_service.db.repositories.base import Repository
from facecone_service.db.repositories.track_embeddings import decode_track_embeddings
from facecone_service.db.repositories.tracks import SOURCE_ID
from facecone_service.db.tables import former_members, groups, matches, members, summaries, tracks
from facecone_service.db.unit_of_work import BATCH_SIZE

type GroupFingerprint = tuple[int, int, bool]
"""A group's size, the sum of its track ids, and whether it is frozen."""

_IS_FROZEN = groups.c.curated | groups.c.ignored
_IS_EMPTY = and_(
    *(~exists().where(table.c.group_id == groups.c.id) for table in (members, former_members))
)
_TRACKS = select(
    tracks.c.id, *summaries.c["mean", "evidence"], SOURCE_ID, tracks.c.start, tracks.c.end
).outerjoin(summaries)


class ClusteringRepository(Repository):
    def has_empty_groups(self) -> bool:
        query = select(groups.c.id).where(groups.c.gallery_id == self._gallery_id, _IS_EMPTY)
        return self._uow.scalar(query.limit(1)) is not None

    def delete_empty_groups(self) -> None:
        self._uow.delete_rows(groups, groups.c.gallery_id == self._gallery_id, _IS_EMPTY)

    def load_input(self, embedding_dim: int) -> tuple[Sequence[int], ClusteringInput] | None:
        """Return the ids and data of all grouped and pending tracks, or None if none is pending."""
        query = _TRACKS.join(matches).where(tracks.c.gallery_id + 0 == self._gallery_id)
        pending_rows = sorted(self._uow.execute(query.where(matches.c.to_group.is_(True))))
        if not pending_rows:
            return None
        query = _TRACKS.add_columns(members.c.group_id).join(members)
        grouped_rows = self._uow.execute(query.where(tracks.c.gallery_id == self._gallery_id)).all()
        frozen_ids = select(groups.c.id).where(groups.c.gallery_id == self._gallery_id, _IS_FROZEN)
        rows = [*grouped_rows, *pending_rows]
        track_ids, blobs, weights, *spans = ([row[index] for row in rows] for index in range(6))
        labels = np.array([row[-1] for row in grouped_rows] + [UNASSIGNED] * len(pending_rows))
        zero_embedding = np.zeros(embedding_dim, np.float16).tobytes()  # for no usable face
        return track_ids, ClusteringInput(
            means=decode_track_embeddings([blob or zero_embedding for blob in blobs]),
            total_weights=np.nan_to_num(np.array(weights, np.float32)),
            spans=TimeSpans(*map(np.array, spans)),
            labels=labels,
            is_frozen=np.isin(labels, self._uow.scalars(frozen_ids).all()),
        )

    def find_pending_ids(self, track_ids: Sequence[int]) -> set[int]:
        query = select(matches.c.track_id, matches.c.to_group)
        return {
            track_id
            for batch in batched(track_ids, BATCH_SIZE)
            for track_id, is_pending in self._uow.execute(
                query.where(matches.c.track_id.in_(batch))
            )
            if is_pending
        }

    def get_fingerprints(self, group_ids: Collection[int]) -> dict[int, GroupFingerprint]:
        query = select(groups.c.id, func.count(), func.sum(members.c.track_id), _IS_FROZEN)
        query = query.join(members).where(groups.c.id.in_(group_ids)).group_by(groups.c.id)
        return {row[0]: (row[1], row[2], row[3]) for row in self._uow.execute(query)}

    def insert_groups(self, count: int) -> list[int]:
        rows = [{"gallery_id": self._gallery_id}] * count
        statement = insert(groups).returning(groups.c.id)
        return sorted(self._uow.scalars(statement, rows)) if rows else []

    def assign_tracks(self, group_by_track: Mapping[int, int]) -> None:
        for batch in batched(group_by_track, BATCH_SIZE):
            rows = [{"track_id": track, "group_id": group_by_track[track]} for track in batch]
            self._uow.execute(insert(members), rows)
            self._uow.update_rows(matches, matches.c.track_id.in_(batch), to_group=False)
