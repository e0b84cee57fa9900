"""Leases: named jobs that one holder runs at a time, until it stops renewing."""

import time
from collections.abc import Collection

from sqlalchemy import delete, insert, select, update

from facecone_service.db.tables import leases
from facecone_service.db.unit_of_work import UnitOfWork

LEASE_SECONDS = 10.0


def hold_leases(
    uow: UnitOfWork, holder: str, names: Collection[str], duration: float, preempt: bool
) -> set[str]:
    """Renew or acquire `names`, release the holder's other leases, and return those it holds.

    `uow` must be exclusive. With `preempt`, unexpired leases of other holders are taken too.
    """
    is_own, is_requested = leases.c.holder == holder, leases.c.name.in_(names)
    uow.delete_rows(leases, is_own, ~is_requested)
    renew_leases(uow, holder, duration)
    is_available = ~is_own if preempt else leases.c.expires < time.time()
    uow.delete_rows(leases, is_requested, is_available)
    if free_names := set(names) - set(uow.scalars(select(leases.c.name).where(is_requested))):
        statement = insert(leases).values(holder=holder, expires=time.time() + duration)
        uow.execute(statement, [{"name": name} for name in free_names])
    return set(uow.scalars(select(leases.c.name).where(is_own)))


def renew_leases(uow: UnitOfWork, holder: str, duration: float) -> bool:
    """Extend the holder's leases by `duration` seconds from now, and return whether it has any."""
    statement = update(leases).filter_by(holder=holder).values(expires=time.time() + duration)
    return uow.execute(statement).rowcount > 0


def release_leases(uow: UnitOfWork, holder: str) -> None:
    uow.execute(delete(leases).filter_by(holder=holder))
