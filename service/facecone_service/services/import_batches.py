"""Validates import items, and groups them into batches of whole people."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue

from facecone.errors import InvalidInputError
from facecone.search import parse_vectors
from facecone_service.db.serialization import encode_floats
from facecone_service.schemas.imports import ImportReport
from facecone_service.services.person_fields import build_person_columns

FACES_PER_BATCH = 5_000
type PersonKey = tuple[str, str]
"""The column that identifies a person, and its value."""


class ImportItem(NamedTuple):
    position: int
    """The item's row in a file, or its index in a request."""
    name: str
    vectors: ArrayLike
    external_id: str | None = None
    metadata: dict[str, JsonValue] | None = None


@dataclass(slots=True)
class PendingPerson:
    """The validated content of one person's items."""

    positions: list[int]
    columns: dict[str, Any] = field(default_factory=dict)
    embeddings: dict[bytes, None] = field(default_factory=dict)
    """An ordered set of encoded embeddings."""

    def add_item(self, item: ImportItem, embedding_dim: int) -> None:
        columns = build_person_columns(item.name, item.external_id, item.metadata)
        if self.columns.get("name", columns["name"]) != columns["name"]:
            detail = f"external_id {item.external_id!r} is also named {self.columns['name']!r}"
            raise InvalidInputError("conflicting_names", detail)
        self.columns = columns | {"metadata": columns["metadata"] or self.columns.get("metadata")}
        vectors = parse_vectors(item.vectors, embedding_dim).vectors
        self.embeddings |= dict.fromkeys(map(encode_floats, vectors))


def make_person_key(name: str, external_id: str | None) -> PersonKey:
    column, value = ("external_id", external_id) if external_id else ("name", name)
    return column, unicodedata.normalize("NFC", value).strip()


def argsort_by_person(keys: Iterable[PersonKey]) -> NDArray[np.intp]:
    """Return the indices of `keys` in an order that makes equal keys adjacent."""
    first_indices: defaultdict[str, dict[str, int]] = defaultdict(dict)
    labels = (first_indices[column].setdefault(value, i) for i, (column, value) in enumerate(keys))
    return np.argsort(np.fromiter(labels, np.intp), kind="stable")


def build_batches(
    items: Iterable[ImportItem], embedding_dim: int, report: ImportReport
) -> Iterator[dict[PersonKey, PendingPerson]]:
    """Yield batches of about `FACES_PER_BATCH` faces, and add the rejected items to `report`."""
    batch: dict[PersonKey, PendingPerson] = {}
    face_count = 0
    for key, person_items in groupby(
        items, lambda item: make_person_key(item.name, item.external_id)
    ):
        if face_count >= FACES_PER_BATCH or key in batch:
            yield batch
            batch, face_count = {}, 0
        if person := _validate_person(list(person_items), embedding_dim, report):
            batch[key] = person
            face_count += len(person.embeddings)
    if batch:
        yield batch


def _validate_person(
    items: Sequence[ImportItem], embedding_dim: int, report: ImportReport
) -> PendingPerson | None:
    person, errors = PendingPerson([item.position for item in items]), {}
    for item in items:
        try:
            person.add_item(item, embedding_dim)
        except InvalidInputError as error:
            errors[item.position] = error.code, error.detail
    if not errors:
        return person
    default_error = "person_rejected", f"The same person has an error at position {min(errors)}"
    for position in person.positions:
        report.reject_item(position, *errors.get(position, default_error))
    return None
