"""Galleries."""

import secrets
from dataclasses import fields

from sqlalchemy import bindparam, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from facecone.errors import ConflictError
from facecone_service.db.gallery_store import GalleryRecord, GalleryUnitOfWork
from facecone_service.db.tables import galleries, keys
from facecone_service.db.unit_of_work import UnitOfWork
from facecone_service.errors import UnknownIdError
from facecone_service.text import make_printable

_GALLERIES = select(*(galleries.c[field.name] for field in fields(GalleryRecord)))
_GALLERY_BY_NAME = _GALLERIES.where(galleries.c.name == bindparam("name"))


def generate_epoch() -> str:
    return secrets.token_hex(8)


def get_gallery(uow: UnitOfWork, name: str) -> GalleryRecord:
    if row := uow.execute(_GALLERY_BY_NAME, {"name": make_printable(name)}).first():
        return GalleryRecord(*row)
    raise UnknownIdError("gallery", name)


def list_galleries(uow: UnitOfWork, **values: object) -> list[GalleryRecord]:
    query = _GALLERIES.filter_by(**values).order_by(galleries.c.name)
    return [GalleryRecord(*row) for row in uow.execute(query)]


def insert_gallery(uow: UnitOfWork, name: str, **values: object) -> GalleryRecord:
    try:
        uow.execute(insert(galleries), {"name": name, "epoch": generate_epoch(), **values})
    except IntegrityError as error:
        raise ConflictError("gallery_exists", f"The gallery {name} exists already") from error
    return get_gallery(uow, name)


def update_gallery(uow: GalleryUnitOfWork, **values: object) -> None:
    """Update the gallery's row, and the unit of work's record of it."""
    uow.execute(update(galleries).filter_by(id=uow.gallery.id), values)
    uow.gallery = get_gallery(uow, uow.gallery.name)


def delete_gallery(uow: GalleryUnitOfWork) -> None:
    # Revoked keys outlive their gallery, so that a restore cannot reactivate them.
    is_revoked = (keys.c.gallery_id == uow.gallery.id) & keys.c.revoked.is_not(None)
    uow.update_rows(keys, is_revoked, gallery_id=None)
    uow.execute(delete(galleries).filter_by(id=uow.gallery.id))


def get_revisions(uow: GalleryUnitOfWork) -> tuple[int, int]:
    """Return the revision that the stored matches reflect, and the gallery's current one."""
    query = select(galleries.c.matched_revision, galleries.c.revision).filter_by(id=uow.gallery.id)
    matched_revision, revision = uow.execute(query).first() or (0, 0)
    return matched_revision, revision
