"""Renders, which are also their job queue. A playback proxy is a render too."""

import time
from collections.abc import Collection, Sequence

from sqlalchemy import (
    Select,
    Text,
    bindparam,
    cast,
    exists,
    func,
    insert,
    or_,
    select,
    true,
    update,
)

from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.tables import leases, matches, render_sources, renders, tracks
from facecone_service.db.unit_of_work import Condition, Record, UnitOfWork
from facecone_service.schemas.renders import PROXY_KINDS
from facecone_service.schemas.scans import UNFINISHED_STATES

LEASE_PREFIX = "render:"
_IS_PROXY = renders.c.kind.in_(PROXY_KINDS)
_IS_UNFINISHED = renders.c.state.in_(UNFINISHED_STATES)
_IS_LEASED = exists().where(
    leases.c.name == LEASE_PREFIX + cast(renders.c.id, Text),
    leases.c.expires > bindparam("now", callable_=time.time),
)
_ROWS = select(renders, _IS_LEASED.label("is_leased"))


class RenderRepository(EntityRepository):
    """Its basic operations exclude proxies. `purge_on_commit` removes deleted renders' files."""

    table, kind = renders, "render"
    query = _ROWS.where(~_IS_PROXY)

    def find_proxy_row(self, source_hash: str) -> Record | None:
        query = _ROWS.where(self._is_in_gallery(), _IS_PROXY, _has_source([source_hash]))
        return self._uow.execute(query).first()

    def add_sources(self, render_id: int, source_hashes: Collection[str]) -> None:
        """Record the content that a render reads."""
        query = select(render_sources.c.source_hash).filter_by(render_id=render_id)
        if new_hashes := set(source_hashes) - set(self._uow.scalars(query)):
            statement = insert(render_sources).values(render_id=render_id)
            self._uow.execute(statement, [{"source_hash": value} for value in new_hashes])

    def delete_proxy(self, source_hash: str) -> None:
        self._delete_where(_IS_PROXY, _has_source([source_hash]))

    def delete_by_contents(self, source_hashes: Sequence[str], include_proxy: bool = True) -> None:
        self._delete_where(_has_source(source_hashes), true() if include_proxy else ~_IS_PROXY)

    def delete_by_person(self, person_id: int) -> None:
        """Delete the renders that name the person, or read content with a track that may be them.

        Call it before the person's matches change.
        """
        is_match = or_(*(matches.c[name] == person_id for name in ("person_id", "claim")))
        is_unclear = (matches.c.favourite == person_id) & (matches.c.status == "unclear")
        source_hashes = select(tracks.c.source_hash).join(matches).where(is_match | is_unclear)
        self._delete_where(~_IS_PROXY, _has_source(source_hashes))
        for row in self.find_rows():
            if person_id in row.person_ids:
                self.delete_row(row.id)

    def _delete_where(self, *conditions: Condition) -> None:
        self._uow.delete_rows(renders, self._is_in_gallery(), *conditions)

    def _is_in_gallery(self) -> Condition:
        return renders.c.gallery_id == self._gallery_id


def _has_source(source_hashes: Sequence[str] | Select[str]) -> Condition:
    is_match = render_sources.c.source_hash.in_(source_hashes)
    return renders.c.id.in_(select(render_sources.c.render_id).where(is_match))


def find_unclaimed_row(uow: UnitOfWork, kinds: Collection[str]) -> Record | None:
    """Return the oldest render without a lease or, of proxies, the one that was last requested."""
    order = renders.c.used.desc() if set(kinds) <= set(PROXY_KINDS) else renders.c.id
    query = select(renders).where(_IS_UNFINISHED, renders.c.kind.in_(kinds), ~_IS_LEASED)
    return uow.execute(query.order_by(order).limit(1)).first()


def count_unfinished(uow: UnitOfWork, kinds: Collection[str]) -> int:
    return uow.count_rows(select(renders.c.id).where(_IS_UNFINISHED, renders.c.kind.in_(kinds)))


def update_render(uow: UnitOfWork, render_id: int, **values: object) -> bool:
    """Return whether the render still exists."""
    return uow.execute(update(renders).filter_by(id=render_id).values(values)).rowcount > 0


def list_render_ids(uow: UnitOfWork) -> set[int]:
    return set(uow.scalars(select(renders.c.id)))


def find_evictable_ids(
    uow: UnitOfWork, kinds: Collection[str], max_bytes: int, min_used: float
) -> Sequence[int]:
    """Return the ended renders last used before `min_used`, or beyond the newest `max_bytes`."""
    order = renders.c.used.desc(), renders.c.id.desc()
    total_size = func.sum(renders.c.size).over(order_by=order).label("total_size")
    query = select(renders.c.id, renders.c.used, total_size)
    ended = query.where(~_IS_UNFINISHED, renders.c.kind.in_(kinds)).subquery()
    is_evictable = (ended.c.total_size > max_bytes) | (ended.c.used < min_used)
    return uow.scalars(select(ended.c.id).where(is_evictable)).all()


def delete_renders(uow: UnitOfWork, render_ids: Sequence[int]) -> None:
    uow.delete_rows(renders, uow.match_any(renders.c.id, render_ids))
