"""People."""

import json
from collections.abc import Collection, Iterable, Sequence
from itertools import batched
from typing import Any

from sqlalchemy import bindparam, exists, func, select, tuple_, update

from facecone.enrollment.views import list_missing_views
from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.repositories.faces import FaceRepository, select_best_face
from facecone_service.db.serialization import decode_floats, group_rows
from facecone_service.db.tables import corrections, events, faces, people, removals
from facecone_service.db.unit_of_work import BATCH_SIZE, Record
from facecone_service.schemas.paging import Page
from facecone_service.schemas.people import PeopleQuery, Person, PersonName
from facecone_service.text import fold_text, make_printable, normalize_text

_OWNS_FACE = faces.c.person_id == people.c.id
_FACE_COUNT = select(func.count()).where(_OWNS_FACE).label("face_count")
_OTHERS = people.alias("others")
_HAS_NAMESAKE = (
    exists()
    .where(_OTHERS.c.gallery_id == people.c.gallery_id, _OTHERS.c.id != people.c.id)
    .where(_OTHERS.c.folded_name == people.c.folded_name)
    .label("has_namesake")
)
_NAMES = select(*people.c["id", "name", "external_id"], _HAS_NAMESAKE).where(
    people.c.id.in_(bindparam("ids", expanding=True))
)
_LANDMARKS = select(faces.c.person_id, faces.c.landmarks).where(
    faces.c.person_id.in_(bindparam("ids", expanding=True)), faces.c.landmarks.is_not(None)
)


class PersonRepository(EntityRepository):
    table, kind = people, "person"
    query = select(people, _FACE_COUNT, _HAS_NAMESAKE, select_best_face(_OWNS_FACE))

    def get_person(self, person_id: int) -> Person:
        return self._build_people([self.get_row(person_id)])[0]

    def list_people(self, filters: PeopleQuery) -> Page[Person]:
        query = self._select_rows()
        for word in fold_text(make_printable(filters.name or "")).split():
            query = query.where(people.c.folded_name.contains(word, autoescape=True))
        if filters.full_name:
            query = query.filter_by(folded_name=fold_text(normalize_text(filters.full_name)))
        if filters.external_id:
            query = query.filter_by(external_id=normalize_text(filters.external_id, "external_id"))
        rows, cursor = self._uow.read_page(query, people.c.id, filters)
        return Page(items=self._build_people(rows), next=cursor)

    def get_names(self, person_ids: Iterable[int]) -> dict[int, PersonName]:
        """Return the names of those of `person_ids` that still exist."""
        return {
            row.id: PersonName(**row._asdict())
            for batch in batched(set(person_ids), BATCH_SIZE)
            for row in self._uow.execute(_NAMES, {"ids": batch})
        }

    def list_distinct_names(self) -> list[str]:
        query = select(people.c.name).filter_by(gallery_id=self._gallery_id)
        return sorted(self._uow.scalars(query.distinct()))

    def insert_people(self, rows: Sequence[dict[str, Any]]) -> Sequence[Record]:
        """Insert people in bulk, and return their `id`, `name` and `external_id`."""
        in_gallery = people.c.gallery_id == self._gallery_id
        last_id = self._uow.scalar(select(func.max(people.c.id)).where(in_gallery)) or 0
        self._uow.insert_columns(
            people,
            gallery_id=[self._gallery_id] * len(rows),
            metadata=[row["metadata"] and json.dumps(row["metadata"]) for row in rows],
            **{key: [row[key] for row in rows] for key in ("name", "folded_name", "external_id")},
        )
        query = select(*people.c["id", "name", "external_id"]).where(people.c.id > last_id)
        return self._uow.execute(query.where(in_gallery)).all()

    def update_people(self, rows: Sequence[dict[str, Any]]) -> None:
        """Update people in bulk. Each row has the key `person_id`, and the columns to set."""
        self._uow.execute(update(people).where(people.c.id == bindparam("person_id")), rows)

    def merge_people(self, target_id: int, source_id: int) -> None:
        """Move the source's rows to the target, except duplicate faces, and delete the source."""
        face_key = faces.c["source_hash", "time", "box"]
        target_keys = select(*face_key).where(faces.c.person_id == target_id).correlate(None)
        is_duplicate = tuple_(*face_key).in_(target_keys)
        self._uow.delete_rows(faces, faces.c.person_id == source_id, is_duplicate)
        for table in (faces, removals, corrections, events):
            self._uow.update_rows(table, table.c.person_id == source_id, person_id=target_id)
        self.delete_row(source_id)

    def split_person(
        self,
        source_id: int,
        target_id: int,
        face_ids: Collection[int],
        correction_ids: Collection[int],
        track_ids: Collection[int],
    ) -> None:
        """Move these faces and corrections, and the events of these tracks, to the target."""
        FaceRepository(self._uow).record_removals(source_id, face_ids)
        for table, is_selected in (
            (faces, faces.c.id.in_(face_ids)),
            (corrections, corrections.c.id.in_(correction_ids)),
            (events, events.c.track_id.in_(track_ids)),
        ):
            is_owned = table.c.person_id == source_id
            self._uow.update_rows(table, is_owned, is_selected, person_id=target_id)

    def _build_people(self, rows: Sequence[Record]) -> list[Person]:
        face_rows = self._uow.execute(_LANDMARKS, {"ids": [row.id for row in rows]})
        faces_by_person = group_rows(face_rows, "person_id")
        return [
            Person(
                **row._asdict() | {"metadata": row.metadata or {}},
                missing_views=list_missing_views(
                    [
                        decode_floats(face.landmarks).reshape(5, 2)
                        for face in faces_by_person[row.id]
                    ]
                ),
            )
            for row in rows
        ]
