"""Groups of unnamed tracks, as users see and edit them."""

from collections.abc import Collection, Mapping, Sequence
from itertools import batched

from sqlalchemy import ColumnElement, Select, Table, delete, func, select

from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.repositories.review_order import EVIDENCE_RANK, build_sort_key
from facecone_service.db.repositories.tracks import SOURCE_ID
from facecone_service.db.serialization import group_rows
from facecone_service.db.tables import faces, former_members, groups, members, summaries, tracks
from facecone_service.db.unit_of_work import BATCH_SIZE, Condition, Record
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.groups import Group, GroupQuery
from facecone_service.schemas.paging import Page

PREVIEW_FACE_COUNT = 4


class GroupRepository(EntityRepository):
    table, kind = groups, "group"

    def get_track_ids(self, group_id: int) -> Sequence[int]:
        """Return the group's tracks. A group that has none raises `UnknownIdError`."""
        query = select(members.c.track_id).join(groups).where(*self._match_values({"id": group_id}))
        if track_ids := self._uow.scalars(query.order_by(members.c.track_id)).all():
            return track_ids
        raise UnknownIdError("group", group_id)

    def get_group(self, group_id: int) -> Group:
        self.get_track_ids(group_id)
        return self._describe_groups([group_id])[0]

    def list_groups(self, filters: GroupQuery) -> Page[Group]:
        rank: ColumnElement[int] = func.count()
        source = members.join(groups)
        if filters.order == "evidence":
            rank = func.sum(EVIDENCE_RANK)
            source = source.outerjoin(summaries, summaries.c.track_id == members.c.track_id)
        query = select(members.c.group_id, build_sort_key(rank, members.c.group_id))
        query = query.select_from(source).group_by(members.c.group_id)
        query = query.where(*self._match_values({"ignored": filters.ignored}))
        ranked = query.having(func.count() >= filters.min_size).subquery()
        rows, cursor = self._uow.read_page(select(ranked), ranked.c.sort_key, filters, True)
        return Page(items=self._describe_groups([row.group_id for row in rows]), next=cursor)

    def list_spans(self, group_ids: Sequence[int]) -> Sequence[Record]:
        """Return `id`, `source_id`, `start` and `end` of these groups' tracks."""
        query = select(tracks.c.id, SOURCE_ID, tracks.c.start, tracks.c.end).join(members)
        return self._uow.execute(query.where(members.c.group_id.in_(group_ids))).all()

    def find_usable_face_ids(self, group_id: int, limit: int, min_quality: float) -> list[int]:
        is_usable = faces.c.embedding.is_not(None) & (faces.c.quality >= min_quality)
        return [face.id for face in self._find_best_faces([group_id], limit, is_usable)]

    def move_tracks(self, track_ids: Collection[int], group_id: int) -> None:
        for batch in batched(track_ids, BATCH_SIZE):
            self._uow.update_rows(members, members.c.track_id.in_(batch), group_id=group_id)

    def merge_groups(self, target_id: int, source_ids: Collection[int]) -> None:
        for table in (members, former_members):
            self._uow.update_rows(table, table.c.group_id.in_(source_ids), group_id=target_id)
        self._uow.delete_rows(groups, groups.c.id.in_(source_ids))

    def suspend_members(self, track_ids: Select[int]) -> None:
        """Take tracks out of their groups, which are kept for the tracks' return."""
        self._move_memberships(members, former_members, track_ids)

    def resume_members(self, track_ids: Select[int]) -> None:
        self._move_memberships(former_members, members, track_ids)

    def inherit_memberships(self, new_id_by_old_id: Mapping[int, int]) -> None:
        """Make each new track that is in no group a former member of its old track's group."""
        track_ids = {*new_id_by_old_id, *new_id_by_old_id.values()}
        group_ids = {
            row.track_id: row.group_id
            for table in (members, former_members)
            for row in self._uow.read_rows(table.c.track_id, track_ids, *table.c)
        }
        rows = {
            new_id: {"track_id": new_id, "group_id": group_ids[old_id]}
            for old_id, new_id in new_id_by_old_id.items()
            if old_id in group_ids and new_id not in group_ids
        }
        self._uow.insert_rows(former_members, list(rows.values()))

    def delete_unedited_groups(self) -> None:
        conditions = self._match_values({"curated": False, "ignored": False})
        self._uow.delete_rows(groups, *conditions)

    def dissolve_weak_groups(self, min_weight: float) -> Sequence[int]:
        """Delete the unedited groups that link a track below `min_weight`; return their tracks."""
        conditions = self._match_values({"curated": False, "ignored": False})
        group_ids = select(groups.c.id).join(members).where(*conditions).group_by(groups.c.id)
        group_ids = group_ids.join(summaries, summaries.c.track_id == members.c.track_id)
        group_ids = group_ids.having(func.count() > 1, func.min(summaries.c.evidence) < min_weight)
        is_dissolved = members.c.group_id.in_(group_ids.correlate(None))
        track_ids = self._uow.scalars(select(members.c.track_id).where(is_dissolved)).all()
        self._uow.delete_rows(groups, groups.c.id.in_(group_ids.correlate(None)))
        return track_ids

    def _move_memberships(self, source: Table, target: Table, track_ids: Select[int]) -> None:
        """Use `execute`, as the history must not record what follows from matching."""
        statement = delete(source).where(source.c.track_id.in_(track_ids)).returning(source)
        if rows := [row._asdict() for row in self._uow.execute(statement)]:
            self._uow.execute(target.insert(), rows)

    def _describe_groups(self, group_ids: Sequence[int]) -> list[Group]:
        query = select(
            *groups.c["id", "ignored"],
            func.count().label("size"),
            func.sum(tracks.c.end - tracks.c.start).label("seconds"),
            func.count(SOURCE_ID.distinct()).label("sources"),
        ).select_from(groups.join(members).join(tracks))
        rows = self._uow.execute(query.where(groups.c.id.in_(group_ids)).group_by(groups.c.id))
        totals = {row.id: row._asdict() | {"seconds": round(row.seconds, 3)} for row in rows}
        previews = group_rows(self._find_best_faces(group_ids, PREVIEW_FACE_COUNT), "group_id")
        return [
            Group(**totals[group_id], face_ids=[face.id for face in previews[group_id]])
            for group_id in group_ids
        ]

    def _find_best_faces(
        self, group_ids: Sequence[int], limit: int, *conditions: Condition
    ) -> Sequence[Record]:
        """Return `limit` faces per group. Every track's best face precedes any track's second."""
        by_quality = faces.c.quality.desc(), faces.c.id
        track_rank = func.row_number().over(partition_by=faces.c.track_id, order_by=by_quality)
        member_faces = (
            select(members.c.group_id, *faces.c["id", "quality"], track_rank.label("track_rank"))
            .join(faces, faces.c.track_id == members.c.track_id)
            .where(members.c.group_id.in_(group_ids), *conditions)
            .subquery()
        ).c
        order = member_faces.track_rank, member_faces.quality.desc(), member_faces.id
        rank = func.row_number().over(partition_by=member_faces.group_id, order_by=order)
        ranked = select(member_faces.id, member_faces.group_id, rank.label("rank")).subquery()
        query = select(ranked).where(ranked.c.rank <= limit).order_by(ranked.c.rank)
        return self._uow.execute(query).all()
