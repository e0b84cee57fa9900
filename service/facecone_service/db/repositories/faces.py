"""The faces of people and of tracks."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from sqlalchemy import Label, func, select

from facecone.faces import Face
from facecone_service.db.repositories.base import Repository
from facecone_service.db.serialization import decode_boxes, decode_floats, encode_face
from facecone_service.db.tables import faces, people, removals, tracks
from facecone_service.db.trajectories import SourcedTrajectory
from facecone_service.db.unit_of_work import Condition, Record
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.paging import Page, Paging
from facecone_service.schemas.people import FaceInfo
lazy from facecone.tracking.track_overlap import is_same_face


def select_best_face(is_owned: Condition) -> Label[int]:
    """Return a column `face_id`: the highest-quality face with a crop that satisfies `is_owned`."""
    query = select(faces.c.id).where(is_owned, faces.c.quality.is_not(None))
    return query.order_by(faces.c.quality.desc(), faces.c.id).limit(1).label("face_id")


class FaceRepository(Repository):
    def get_crop(self, face_id: int) -> bytes:
        query = select(faces.c.crop).select_from(faces.outerjoin(people).outerjoin(tracks))
        in_gallery = func.coalesce(people.c.gallery_id, tracks.c.gallery_id) == self._gallery_id
        if crop := self._uow.scalar(query.where(faces.c.id == face_id, in_gallery)):
            return bytes(crop)
        raise UnknownIdError("face", face_id)

    def find_rows(self, column: str, values: Collection[int]) -> Sequence[Record]:
        """Return the faces whose `column` has one of `values`, in id order."""
        query = select(faces).where(faces.c[column].in_(values)).order_by(faces.c.id)
        return self._uow.execute(query).all()

    def list_faces(self, person_id: int, paging: Paging) -> Page[FaceInfo]:
        query = select(faces.c.id, faces.c.quality).filter_by(person_id=person_id)
        rows, cursor = self._uow.read_page(query, faces.c.id, paging)
        return Page(items=[FaceInfo(**row._asdict()) for row in rows], next=cursor)

    def list_enrolled(
        self, offset: int = 0, limit: int = 1, **values: object
    ) -> tuple[Sequence[Record], int]:
        """Return people's faces (`id`, `person_id`, `name`) with these values, and their total."""
        query = select(faces.c.id, faces.c.person_id, people.c.name).join(people)
        query = query.where(people.c.gallery_id == self._gallery_id).order_by(faces.c.id)
        for name, value in values.items():
            query = query.where(faces.c.get(name, people.c.name) == value)
        rows = self._uow.execute(query.offset(offset).limit(limit)).all()
        return rows, self._uow.count_rows(query)

    def find_on_track(self, track: SourcedTrajectory) -> Sequence[Record]:
        """Return `id` and `person_id` of the enrolled faces that were taken from this track."""
        query = select(*faces.c["id", "person_id", "time", "box"]).join(people)
        query = query.where(
            people.c.gallery_id + 0 == self._gallery_id, faces.c.person_id.is_not(None)
        )
        query = query.where(faces.c.source_hash == track.source_hash)
        boxes = decode_boxes(track.boxes)
        return [
            face
            for face in self._uow.execute(query)
            if is_same_face(np.array([[face.time, *decode_floats(face.box)]]), boxes)
        ]

    def get_source_hashes(self, person_id: int, removed: bool = False) -> set[str]:
        """Return the hashes of the files that the person's current, or removed, faces came from."""
        table = removals if removed else faces
        return set(self._uow.scalars(select(table.c.source_hash).filter_by(person_id=person_id)))

    def list_embeddings(self, person_ids: Collection[int]) -> Sequence[Record]:
        query = select(faces.c.person_id, faces.c.embedding)
        return self._uow.execute(query.where(faces.c.person_id.in_(person_ids))).all()

    def insert_faces(self, sourced_faces: Iterable[tuple[Face, str]], **owner: int) -> None:
        """Insert pairs of a face and its source hash, for a `person_id` or a `track_id`."""
        if rows := [encode_face(face, source_hash) | owner for face, source_hash in sourced_faces]:
            self._uow.check_disk_space()
            self._uow.insert_rows(faces, rows)

    def insert_embeddings(self, person_ids: Sequence[int], embeddings: Sequence[bytes]) -> None:
        self._uow.check_disk_space()
        self._uow.insert_columns(faces, person_id=person_ids, embedding=embeddings)

    def list_ids(self, person_id: int) -> set[int]:
        return set(self._uow.scalars(select(faces.c.id).filter_by(person_id=person_id)))

    def remove_faces(self, person_id: int, face_ids: Collection[int]) -> None:
        self.record_removals(person_id, face_ids)
        self._uow.delete_rows(faces, faces.c.id.in_(face_ids))

    def record_removals(self, person_id: int, face_ids: Collection[int]) -> None:
        """Make a repeated enrollment of the person skip the files that these faces came from."""
        hashes = self._uow.scalars(select(faces.c.source_hash).where(faces.c.id.in_(face_ids)))
        rows = [{"person_id": person_id, "source_hash": value} for value in set(hashes) if value]
        self._uow.insert_rows(removals, rows)
