"""Embeddings from a new model, staged beside the current ones until a reindex completes."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import exists, insert, select, update

from facecone_service.db.gallery_store import GalleryUnitOfWork
from facecone_service.db.repositories.base import Repository
from facecone_service.db.tables import faces, people, staged_faces, tracks


class StagedFaceRepository(Repository):
    """The staged embeddings of the model that has `fingerprint`."""

    def __init__(self, uow: GalleryUnitOfWork, fingerprint: str) -> None:
        super().__init__(uow)
        self._fingerprint = fingerprint
        person_ids = select(people.c.id).filter_by(gallery_id=self._gallery_id)
        track_ids = select(tracks.c.id).filter_by(gallery_id=self._gallery_id)
        self._in_gallery = faces.c.person_id.in_(person_ids) | faces.c.track_id.in_(track_ids)
        is_same_face = staged_faces.c.face_id == faces.c.id
        self._is_staged = is_same_face & (staged_faces.c.weights == fingerprint)

    def list_pending_ids(self, among: Collection[int] | None = None) -> Sequence[int]:
        """Return the faces that have a crop and no staged embedding."""
        query = select(faces.c.id).where(self._in_gallery, faces.c.crop.is_not(None))
        query = query.where(~exists().where(self._is_staged))
        query = query if among is None else query.where(faces.c.id.in_(among))
        return self._uow.scalars(query).all()

    def compute_progress(self) -> float:
        """Return the fraction of the faces with a crop that are staged."""
        query = select(faces.c.id).where(self._in_gallery, faces.c.crop.is_not(None))
        staged_count = self._uow.count_rows(query.where(exists().where(self._is_staged)))
        return staged_count / max(self._uow.count_rows(query), 1)

    def stage_faces(self, columns_by_face: Mapping[int, dict[str, object]]) -> None:
        """Stage `embedding` and `quality` for those of these faces that are still pending."""
        for face_id in self.list_pending_ids(columns_by_face):
            row = {"face_id": face_id, "weights": self._fingerprint, **columns_by_face[face_id]}
            self._uow.execute(insert(staged_faces), row)

    def find_faceless_people(self, after_staging: bool) -> tuple[Sequence[str], int]:
        """Return up to 50 names, and the count, of people with no crop or staged embedding."""
        is_embedded = exists().where(self._is_staged, staged_faces.c.embedding.is_not(None))
        is_usable = is_embedded if after_staging else faces.c.crop.is_not(None)
        has_face = select(faces.c.id).where(faces.c.person_id == people.c.id, is_usable).exists()
        query = select(people.c.name).where(people.c.gallery_id == self._gallery_id, ~has_face)
        query = query.where(exists().where(faces.c.person_id == people.c.id))  # or has none to lose
        names = self._uow.scalars(query.order_by(people.c.id).limit(50)).all()
        return names, self._uow.count_rows(query) if names else 0

    def delete_imported_faces(self) -> int:
        """Delete the faces that have no crop, and return their count."""
        return self._uow.delete_rows(faces, self._in_gallery, faces.c.crop.is_(None))

    def apply_staged_faces(self) -> None:
        """Replace the faces' embeddings with the staged ones, and clear the staging table."""
        values = {"embedding": staged_faces.c.embedding, "quality": staged_faces.c.quality}
        self._uow.execute(update(faces).where(self._in_gallery, self._is_staged).values(values))
        self.clear_staged_faces()

    def clear_staged_faces(self) -> None:
        """Delete the gallery's staged embeddings, of every model."""
        face_ids = select(faces.c.id).where(self._in_gallery)
        self._uow.delete_rows(staged_faces, staged_faces.c.face_id.in_(face_ids))
