"""Validates a person's name, external id and metadata."""

import json
from typing import Any

from pydantic import JsonValue

from facecone.errors import ConflictError, InputTooLargeError, InvalidInputError
from facecone_service import limits
from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.text import fold_text, normalize_text


def build_person_columns(
    name: str, external_id: str | None = None, metadata: dict[str, JsonValue] | None = None
) -> dict[str, Any]:
    """Validate a person's fields, and return them as the columns to store."""
    name = normalize_text(name)
    return {
        "name": name,
        "folded_name": fold_text(name),
        "external_id": normalize_text(external_id, "external_id") if external_id else None,
        "metadata": _validate_metadata(metadata) if metadata else None,
    }


def check_person_unique(
    uow: GalleryUnitOfWork, columns: dict[str, Any], own_id: int = 0, allow_namesake: bool = False
) -> None:
    """Raise `person_exists` if another person has this external id or, without one, this name."""
    field = "external_id" if columns["external_id"] else "name"
    if field == "name" and allow_namesake:
        return
    if other_ids := set(PersonRepository(uow).find_ids(**{field: columns[field]})) - {own_id}:
        detail = f"Person {min(other_ids)} has the {field} {columns[field]!r} already"
        raise ConflictError("person_exists", detail)


def insert_person(uow: GalleryUnitOfWork, columns: dict[str, Any], allow_namesake: bool) -> int:
    """Insert a person, who must be given faces in the same transaction."""
    check_person_unique(uow, columns, allow_namesake=allow_namesake)
    return PersonRepository(uow).insert_row(**columns)


def find_person_id(uow: GalleryUnitOfWork, name: str) -> int | None:
    """Return the id of the person with this name, if any. Raises `namesakes` for several."""
    person_ids = PersonRepository(uow).find_ids(name=normalize_text(name))
    if len(person_ids) > 1:
        listed_ids = ", ".join(map(str, sorted(person_ids)[:10]))
        detail = f"Several people are named {name!r}: use one of their ids ({listed_ids})"
        raise ConflictError("namesakes", detail)
    return person_ids[0] if person_ids else None


def _validate_metadata(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    try:
        size = len(json.dumps(metadata, ensure_ascii=False, allow_nan=False).encode())
    except ValueError as error:
        raise InvalidInputError("bad_metadata", f"metadata is not valid JSON: {error}") from error
    if size > limits.MAX_METADATA_BYTES:
        detail = f"metadata has {size} bytes; the limit is {limits.MAX_METADATA_BYTES}"
        raise InputTooLargeError("bad_metadata", detail)
    return metadata
