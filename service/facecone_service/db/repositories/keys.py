"""API keys, and the flag that makes them mandatory."""

import time

from sqlalchemy import bindparam, insert, select, update

from facecone_service.db.tables import flags, galleries, keys
from facecone_service.db.unit_of_work import UnitOfWork
from facecone_service.schemas.access import Key

_LOCKED_FLAG = select(flags).where(flags.c.name == "locked")
_KEYS = select(keys, galleries.c.name.label("gallery")).outerjoin(galleries).order_by(keys.c.id)
_ACTIVE_KEY = _KEYS.where(keys.c.hash == bindparam("hash"), keys.c.revoked.is_(None))


def is_key_required(uow: UnitOfWork) -> bool:
    """Return whether a key has ever existed. Losing every key must not disable authentication."""
    return uow.execute(_LOCKED_FLAG).first() is not None


def set_key_required(uow: UnitOfWork) -> None:
    """Make keys mandatory. `uow` must be exclusive."""
    if not is_key_required(uow):
        uow.execute(insert(flags), {"name": "locked"})


def find_active_key(uow: UnitOfWork, key_hash: str) -> Key | None:
    row = uow.execute(_ACTIVE_KEY, {"hash": key_hash}).first()
    return Key.model_validate(row) if row else None


def list_keys(uow: UnitOfWork, gallery_name: str | None) -> list[Key]:
    query = _KEYS.where(galleries.c.name == gallery_name) if gallery_name else _KEYS
    return [Key.model_validate(row) for row in uow.execute(query)]


def insert_key(uow: UnitOfWork, **values: object) -> Key:
    statement = insert(keys).values(created=time.time(), **values).returning(keys.c.id)
    key_id = uow.execute(statement).scalar_one()
    return Key.model_validate(uow.execute(_KEYS.where(keys.c.id == key_id)).one())


def revoke_key(uow: UnitOfWork, key_id: int) -> None:
    uow.execute(update(keys).filter_by(id=key_id), {"revoked": time.time()})
