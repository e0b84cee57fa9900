"""CompreFace's view of a gallery: subjects are people by name, and examples are faces by id."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from facecone.arrays import FaceSet
from facecone.errors import ConflictError, InvalidInputError
from facecone.pipeline import Pipeline
from facecone.search import Decision, Searcher, parse_vectors
from facecone_service import metrics
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.errors import UnknownIdError
from facecone_service.schemas.people import PersonChange
from facecone_service.services.enrollment import EnrollmentOptions, EnrollmentService
from facecone_service.services.erasure import ErasureService
from facecone_service.services.people import PersonService
from facecone_service.services.person_fields import build_person_columns, check_person_unique
from facecone_service.source_file import SourceFile
from facecone_service.text import fold_text, normalize_text, parse_id


@dataclass(frozen=True)
class SubjectService:
    """An example is a row with the face's `id`, and its person's `person_id` and `name`.

    Names are case-insensitive, unless several people's names differ only in case.
    """

    store: GalleryStore
    people: PersonService
    enrollment: EnrollmentService
    erasure: ErasureService

    def list_names(self, gallery: GalleryRecord) -> list[str]:
        with self.store.begin_read(gallery) as uow:
            return PersonRepository(uow).list_distinct_names()

    def validate_new_name(self, gallery: GalleryRecord, name: str) -> str:
        columns = build_person_columns(self._resolve_name(gallery, name))
        with self.store.begin_read(gallery) as uow:
            check_person_unique(uow, columns)
        return normalize_text(name)

    def rename_subject(self, gallery: GalleryRecord, name: str, new_name: str) -> bool:
        """Rename a subject, or merge it into the one named `new_name`. Return if it changed."""
        if (person_id := self._find_person_id(gallery, name)) is None:
            raise UnknownIdError("subject", name)
        if normalize_text(new_name) == normalize_text(name):
            return False
        target_id = self._find_person_id(gallery, new_name)
        if target_id is None or target_id == person_id:
            self.people.update_person(gallery, person_id, PersonChange(name=new_name))
        else:
            self.people.merge_people(gallery, target_id, person_id)
        return True

    def erase_subject(self, gallery: GalleryRecord, name: str) -> int:
        """Erase a subject, and return its number of faces, which is 0 if it does not exist."""
        if not name.strip():
            detail = "subject is empty: facecone does not delete everybody at once"
            raise InvalidInputError("no_subject", detail)
        if (person_id := self._find_person_id(gallery, name)) is None:
            return 0
        face_count = self.people.get_person(gallery, person_id).face_count
        self.erasure.erase_person(gallery, person_id, "keep")
        return face_count

    def add_example(self, gallery: GalleryRecord, name: str, photo: SourceFile) -> Record:
        """Enroll a photo. One that the subject already has keeps its id."""
        try:
            person_id = self._enroll_photo(gallery, name, photo)
        except ConflictError as error:
            if error.code != "person_exists":
                raise
            person_id = self._enroll_photo(gallery, name, photo)  # created concurrently
        with self.store.begin_read(gallery) as uow:
            filters = {"person_id": person_id, "source_hash": photo.sha256}
            rows, _ = FaceRepository(uow).list_enrolled(0, 1, **filters)
        if not rows:
            raise ConflictError("face_deleted", f"The face from {photo.name} was deleted meanwhile")
        return rows[0]

    def list_examples(
        self, gallery: GalleryRecord, name: str, page: int, page_size: int
    ) -> tuple[Sequence[Record], int]:
        """Return one page of examples, of all subjects if `name` is empty, and their total."""
        filters = {"name": self._resolve_name(gallery, name)} if name else {}
        with self.store.begin_read(gallery) as uow:
            return FaceRepository(uow).list_enrolled(page * page_size, page_size, **filters)

    def get_example(self, gallery: GalleryRecord, image_id: str) -> Record:
        with self.store.begin_read(gallery) as uow:
            rows, _ = FaceRepository(uow).list_enrolled(id=parse_id(image_id, "image"))
        if not rows:
            raise UnknownIdError("image", image_id)
        return rows[0]

    def remove_example(self, gallery: GalleryRecord, image_id: str) -> Record:
        """Remove a face. A person always has one, so they are erased with their last."""
        example = self.get_example(gallery, image_id)
        if self.people.get_person(gallery, example.person_id).face_count == 1:
            self.erasure.erase_person(gallery, example.person_id, "keep")
        else:
            self.people.remove_face(gallery, example.person_id, example.id)
        return example

    def remove_examples(self, gallery: GalleryRecord, image_ids: Iterable[str]) -> list[Record]:
        """Remove those of the faces that exist, and return them."""
        examples = []
        for image_id in image_ids:
            with suppress(UnknownIdError):
                examples.append(self.remove_example(gallery, image_id))
        return examples

    def verify_embeddings(
        self, gallery: GalleryRecord, image_id: str, embeddings: Sequence[list[float]]
    ) -> list[Decision]:
        """Match each embedding against the subject of `image_id`."""
        person_id = self.get_example(gallery, image_id).person_id
        probes = self._parse_embeddings(gallery, embeddings)
        with self.store.begin_read(gallery) as uow:
            return _verify_probes(uow.create_pipeline(), probes, person_id)

    def compare_embeddings(
        self, gallery: GalleryRecord, source: list[float], targets: Sequence[list[float]]
    ) -> list[Decision]:
        source_faces, *probes = self._parse_embeddings(gallery, [source, *targets])
        return self.compare_faces(gallery, source_faces, probes)

    def compare_faces(
        self, gallery: GalleryRecord, source: FaceSet, probes: Sequence[FaceSet]
    ) -> list[Decision]:
        """Match each probe against `source`, as if that were the only enrolled person."""
        searcher = Searcher.from_people(self.store.get_index(gallery).calibration, [source])
        return _verify_probes(Pipeline(searcher, gallery.false_name_rate), probes, person_id=0)

    def _parse_embeddings(
        self, gallery: GalleryRecord, embeddings: Sequence[list[float]]
    ) -> list[FaceSet]:
        embedding_dim = self.store.get_index(gallery).calibration.embedding_dim
        return [parse_vectors([embedding], embedding_dim) for embedding in embeddings]

    def _enroll_photo(self, gallery: GalleryRecord, name: str, photo: SourceFile) -> int:
        """Return the person's id. CompreFace's clients cannot confirm a duplicate face."""
        if (person_id := self._find_person_id(gallery, name)) is None:
            options = EnrollmentOptions(allow_duplicate=True)
            return int(self.enrollment.enroll_person(gallery, name, [photo], options=options).id)
        self.enrollment.add_faces(gallery, person_id, [photo])
        return person_id

    def _find_person_id(self, gallery: GalleryRecord, name: str) -> int | None:
        return self.people.find_person_id(gallery, self._resolve_name(gallery, name))

    def _resolve_name(self, gallery: GalleryRecord, name: str) -> str:
        """Return the stored spelling of `name`, or `name` itself if nobody has it in any case."""
        name = normalize_text(name)
        with self.store.begin_read(gallery) as uow:
            people = PersonRepository(uow)
            if people.find_ids(name=name):
                return name
            rows = people.find_rows(folded_name=fold_text(name))
        spellings = {row.name for row in rows if row.name.casefold() == name.casefold()}
        if len(spellings) > 1:
            detail = f"subject {name!r} matches {sorted(spellings)}: use the exact spelling"
            raise ConflictError("namesakes", detail)
        return spellings.pop() if spellings else name


def _verify_probes(pipeline: Pipeline, probes: Sequence[FaceSet], person_id: int) -> list[Decision]:
    decisions = [pipeline.verify_faces(probe, person_id) for probe in probes]
    for decision in decisions:
        metrics.MATCHES.labels(decision.status).inc()
    return decisions
