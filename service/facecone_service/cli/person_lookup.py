"""Resolves a command's reference to a person: an exact name, or else an id as `7` or `id:7`."""

import re

from facecone.errors import ConflictError, NotFoundError
from facecone_service.cli.output import format_person
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.schemas.groups import Naming
from facecone_service.schemas.people import PeopleQuery, Person
from facecone_service.services.container import Services
from facecone_service.text import parse_id


def find_referenced_id(services: Services, gallery: GalleryRecord, reference: str) -> int | None:
    """Return the person's id, or None if `reference` is a name that nobody has.

    Raises:
        ConflictError: `namesakes`, with their ids.
        UnknownIdError: If `reference` is an id that nobody has.
    """
    if person_id := services.people.find_person_id(gallery, reference):
        return person_id
    if match := re.fullmatch("(?:id:)?([0-9]+)", reference):
        return int(services.people.get_person(gallery, parse_id(match[1], "person")).id)
    return None


def resolve_person_id(services: Services, gallery: GalleryRecord, reference: str) -> int:
    """Return the person's id, or raise `unknown_person` with any similar names."""
    if person_id := find_referenced_id(services, gallery, reference):
        return person_id
    detail = f"The gallery {gallery.name} has nobody named {reference!r}"
    if similar := services.people.list_people(gallery, PeopleQuery(name=reference, limit=5)).items:
        detail += f": did you mean {' or '.join(repr(person.name) for person in similar)}?"
    raise NotFoundError("unknown_person", detail)


def resolve_person(services: Services, gallery: GalleryRecord, reference: str) -> Person:
    return services.people.get_person(gallery, resolve_person_id(services, gallery, reference))


def check_name_unused(
    services: Services, gallery: GalleryRecord, name: str, own_id: str | None = None
) -> None:
    """Raise `person_exists` if anybody but `own_id` has `name`, ignoring case and accents."""
    people = services.people.list_people(gallery, PeopleQuery(full_name=name, limit=5)).items
    if name and (namesakes := [format_person(person) for person in people if person.id != own_id]):
        detail = f"{name!r} is the name of {', '.join(namesakes)} already"
        raise ConflictError("person_exists", f"{detail}: for another person, add --allow-namesake")


def build_naming(
    services: Services,
    gallery: GalleryRecord,
    reference: str,
    external_id: str | None,
    allow_namesake: bool,
) -> Naming:
    """Name the person whom `reference` identifies, if any. Either option forces a new person."""
    if not (external_id or allow_namesake):
        if person_id := find_referenced_id(services, gallery, reference):
            return Naming(person_id=str(person_id))
        check_name_unused(services, gallery, reference)
    return Naming(name=reference, external_id=external_id, allow_namesake=allow_namesake)


def format_named_person(naming: Naming, person: Person) -> str:
    return f"the {'existing' if naming.person_id else 'new'} person {format_person(person)}"
