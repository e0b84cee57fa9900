"""Enrolls people from photos and clips."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from pydantic import JsonValue

from facecone.arrays import FaceSet
from facecone.enrollment.subject import Subject
from facecone.errors import ConflictError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.faces import FaceRepository
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.tombstones import (
    ContentLocation,
    TombstoneRepository,
    make_trajectory,
)
from facecone_service.db.serialization import read_person_faces
from facecone_service.errors import DuplicateFaceError
from facecone_service.schemas.people import Enrolment, PhotoFace, RejectedFile
from facecone_service.services.extraction import FaceExtractor
from facecone_service.services.people import store_faces
from facecone_service.services.person_fields import (
    build_person_columns,
    check_person_unique,
    find_person_id,
)
from facecone_service.source_file import SourceFile


@dataclass(frozen=True)
class EnrollmentOptions:
    allow_duplicate: bool = False
    """Create a person whose face matches another's, as twins' do."""
    skip_erased: bool = False
    """Raise `erased_person` instead of creating a person from an erased person's files."""
    face_index: int | None = None
    face_box: Sequence[float] | None = None
    """This or `face_index` selects one face of a single photo."""
    allow_namesake: bool = False
    """Create a person whose name another person has."""


@dataclass(frozen=True)
class EnrollmentService:
    """Creating a person raises `DuplicateFaceError` if their face is already enrolled."""

    store: GalleryStore
    extractor: FaceExtractor

    def enroll_person(
        self,
        gallery: GalleryRecord,
        name: str,
        files: Sequence[SourceFile],
        external_id: str | None = None,
        metadata: dict[str, JsonValue] | None = None,
        options: EnrollmentOptions = EnrollmentOptions(),
    ) -> Enrolment:
        """Create a person with the faces in `files`, atomically."""
        columns = build_person_columns(name, external_id, metadata)
        with self.store.begin_read(gallery) as uow:
            check_person_unique(uow, columns, allow_namesake=options.allow_namesake)
        subject = self._find_subject(gallery, files, options)
        with self.store.begin_write(gallery) as uow:
            return _create_person(uow, columns, files, subject, options)

    def add_faces(
        self,
        gallery: GalleryRecord,
        person_id: int,
        files: Sequence[SourceFile],
        options: EnrollmentOptions = EnrollmentOptions(),
    ) -> Enrolment:
        """Add faces to a person. A file that the person was already enrolled from adds nothing."""
        with self.store.begin_read(gallery) as uow:
            PersonRepository(uow).get_row(person_id)
            known_faces = read_person_faces(uow, [person_id]).get(person_id)
        subject = self._find_subject(gallery, files, options, known_faces)
        with self.store.begin_write(gallery) as uow:
            PersonRepository(uow).get_row(person_id)
            return _store_subject(uow, person_id, files, subject)

    def upsert_person(
        self,
        gallery: GalleryRecord,
        name: str,
        files: Sequence[SourceFile],
        options: EnrollmentOptions = EnrollmentOptions(),
    ) -> Enrolment:
        """Enroll the person with this name or, if they exist, add the files that are new.

        This never reverts a user's later rename, merge or face removal.
        """
        with self.store.begin_read(gallery) as uow:
            person_id = find_person_id(uow, name)
        if person_id is None:
            subject = self._find_subject(gallery, files, options)
            with self.store.begin_write(gallery) as uow:
                if (person_id := _find_renamed_person(uow, files, subject)) is None:
                    return _create_person(uow, build_person_columns(name), files, subject, options)
        with self.store.begin_read(gallery) as uow:
            person = PersonRepository(uow).get_person(person_id)
            enrolled_hashes = FaceRepository(uow).get_source_hashes(person_id)
            removed_hashes = FaceRepository(uow).get_source_hashes(person_id, removed=True)
        files = [file for file in files if file.sha256 not in removed_hashes]
        if all(file.sha256 in enrolled_hashes for file in files):
            return Enrolment(**dict(person), rejected=[], warnings=[])
        return self.add_faces(gallery, person_id, files)

    def _find_subject(
        self,
        gallery: GalleryRecord,
        files: Sequence[SourceFile],
        options: EnrollmentOptions,
        known_faces: FaceSet | None = None,
    ) -> Subject:
        return self.extractor.find_subject(
            gallery,
            files,
            is_enrollment=True,
            known=known_faces,
            face_index=options.face_index,
            face_box=options.face_box,
        )


def _create_person(
    uow: GalleryUnitOfWork,
    columns: dict[str, Any],
    files: Sequence[SourceFile],
    subject: Subject,
    options: EnrollmentOptions,
) -> Enrolment:
    check_person_unique(uow, columns, allow_namesake=options.allow_namesake)
    trajectories = _list_trajectories(files, subject)
    if options.skip_erased and any(
        TombstoneRepository(uow).find_matches("person_faces", trajectories)
    ):
        raise ConflictError("erased_person", "These files are those of a person who was erased")
    duplicate_id = uow.create_pipeline().find_duplicate(subject.build_face_set())
    duplicate = (
        PersonRepository(uow).get_names([duplicate_id])[duplicate_id] if duplicate_id else None
    )
    if duplicate and not options.allow_duplicate:
        raise DuplicateFaceError(duplicate.id, duplicate.name)
    enrollment = _store_subject(uow, PersonRepository(uow).insert_row(**columns), files, subject)
    if duplicate:
        enrollment.same_face_as = duplicate
        warning = f"This face is already enrolled as {duplicate.name} (person {duplicate.id})"
        enrollment.warnings.append(warning)
    return enrollment


def _find_renamed_person(
    uow: GalleryUnitOfWork, files: Sequence[SourceFile], subject: Subject
) -> int | None:
    """Return the person who was enrolled from the same face in one of the same files, if any."""
    for trajectory in _list_trajectories(files, subject):
        for face in FaceRepository(uow).find_on_track(trajectory):
            return int(face.person_id)
    return None


def _list_trajectories(files: Sequence[SourceFile], subject: Subject) -> list[ContentLocation]:
    return [
        make_trajectory(files[index].sha256, [face.time, *face.box])
        for index, face in subject.faces
    ]


def _store_subject(
    uow: GalleryUnitOfWork, person_id: int, files: Sequence[SourceFile], subject: Subject
) -> Enrolment:
    enrolled_hashes = FaceRepository(uow).get_source_hashes(person_id)
    new_faces = {
        (source_hash, face.time): (face, source_hash)
        for file_index, face in subject.faces
        if (source_hash := files[file_index].sha256) not in enrolled_hashes
    }
    if new_faces:
        TombstoneRepository(uow).allow_faces(_list_trajectories(files, subject))
        store_faces(uow, person_id, new_faces.values())
    person = PersonRepository(uow).get_person(person_id)
    rejected_files = [RejectedFile(**asdict(rejection)) for rejection in subject.rejected]
    choices = [PhotoFace(**asdict(choice)) for choice in subject.face_choices]
    return Enrolment(
        **dict(person), rejected=rejected_files, warnings=subject.warnings, face_choices=choices
    )
