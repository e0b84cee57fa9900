"""The commands that list and edit enrolled people."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, cast

from typer import Argument, Option

from facecone.errors import ConflictError
from facecone_service.cli.options import (
    AllowNamesake,
    AsJson,
    CropsDirectory,
    GalleryName,
    MaxCount,
    PersonArgument,
    SkipPrompt,
)
from facecone_service.text import parse_id
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.cli.crops import write_crops
lazy from facecone_service.cli.paging import iterate_items
lazy from facecone_service.cli.person_lookup import (
    check_name_unused,
    resolve_person,
    resolve_person_id,
)
lazy from facecone_service.schemas.paging import Paging
lazy from facecone_service.schemas.people import Enrolment, PeopleQuery, PersonChange, PersonSplit
lazy from facecone_service.schemas.tracks import TrackPolicy
lazy from facecone_service.services.enrollment import EnrollmentOptions
lazy from facecone_service.source_file import SourceFile

PolicyChoice = StrEnum("PolicyChoice", ["erase", "keep"])
FaceFiles = Annotated[list[Path], Argument(help="Photos or short clips of the person.")]
FaceIndex = Annotated[int | None, Option(help="Selects a face of one photo; 0 is the largest.")]


def list_people(
    name: Annotated[str | None, Option(help="Any part of the name.")] = None,
    limit: MaxCount = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """List the people."""
    with open_gallery(gallery_name) as (services, gallery):
        read_page = partial(services.people.list_people, gallery)
        people = list(iterate_items(read_page, PeopleQuery(name=name), limit))
    if as_json:
        output.print_json(people)
        return
    rows = [(person.id, person.name, person.face_count, person.external_id) for person in people]
    output.print_table(["id", "name", "faces", "external id"], rows)


def show_person(
    person: PersonArgument,
    crops: CropsDirectory = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Show a person and their enrolled faces."""
    with open_gallery(gallery_name) as (services, gallery):
        details = resolve_person(services, gallery, person)
        read_page = partial(services.people.list_faces, gallery, int(details.id))
        faces = list(iterate_items(read_page, Paging()))
        if crops:
            ids = [face.id for face in faces if face.quality is not None]
            write_crops(services, gallery, crops, [(f"person-{details.id}", key) for key in ids])
    if as_json:
        output.print_json({**dict(details), "faces": faces})
        return
    output.print_line(output.format_person(details))
    output.print_fields(
        external_id=details.external_id,
        metadata=details.metadata or None,
        missing_views=", ".join(details.missing_views) or None,
    )
    rows = [(face.id, output.format_score(face.quality)) for face in faces]
    output.print_table(["face", "quality"], rows)


def add_person(
    name: Annotated[str, Argument(help="The new person's name.")],
    files: FaceFiles,
    external_id: Annotated[str | None, Option(help="Your own id for the person.")] = None,
    face_index: FaceIndex = None,
    allow_duplicate: Annotated[bool, Option("--allow-duplicate", help="Enroll a twin.")] = False,
    allow_namesake: AllowNamesake = False,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Enroll one person."""
    with open_gallery(gallery_name, create=True) as (services, gallery):
        if not (external_id or allow_namesake):
            check_name_unused(services, gallery, name)
        options = EnrollmentOptions(
            allow_duplicate, face_index=face_index, allow_namesake=allow_namesake
        )
        enrollment = services.enrollment.enroll_person(
            gallery, name, list(map(SourceFile, files)), external_id, options=options
        )
    _print_enrollment(enrollment, as_json)


def add_faces(
    person: PersonArgument,
    files: FaceFiles,
    face_index: FaceIndex = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Add faces to a person."""
    with open_gallery(gallery_name) as (services, gallery):
        person_id = resolve_person_id(services, gallery, person)
        sources, options = list(map(SourceFile, files)), EnrollmentOptions(face_index=face_index)
        enrollment = services.enrollment.add_faces(gallery, person_id, sources, options)
    _print_enrollment(enrollment, as_json)


def remove_face(
    person: PersonArgument,
    face_id: Annotated[str, Argument(help="From `people show`.")],
    skip_prompt: SkipPrompt = False,
    gallery_name: GalleryName = "default",
) -> None:
    """Delete one of a person's enrolled faces."""
    with open_gallery(gallery_name) as (services, gallery):
        owner = resolve_person(services, gallery, person)
        subject = f"face {face_id} of {output.format_person(owner)}"
        output.confirm_action(f"Delete {subject}?", skip_prompt)
        services.people.remove_face(gallery, int(owner.id), parse_id(face_id, "face"))
    output.print_line(f"Deleted {subject}")


def rename_person(
    person: PersonArgument,
    new_name: str,
    allow_namesake: AllowNamesake = False,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Change a person's name."""
    with open_gallery(gallery_name) as (services, gallery):
        original = resolve_person(services, gallery, person)
        if not (original.external_id or allow_namesake):
            check_name_unused(services, gallery, new_name, original.id)
        change = PersonChange(name=new_name, allow_namesake=allow_namesake)
        renamed = services.people.update_person(gallery, int(original.id), change)
    output.print_result(renamed, f"{original.name} is now {output.format_person(renamed)}", as_json)


def merge_people(
    person: PersonArgument,
    into: Annotated[str, Option(help="The name or id of the person who remains.")],
    skip_prompt: SkipPrompt = False,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Move a duplicate person's faces and tracks to another person, and delete the duplicate."""
    with open_gallery(gallery_name) as (services, gallery):
        source, target = (resolve_person(services, gallery, name) for name in (person, into))
        subject = f"{output.format_person(source)} into {output.format_person(target)}"
        comparison = services.people.compare_people(gallery, int(target.id), int(source.id))
        if comparison.status != "same":
            output.print_errors("Their faces do not match, so they may be two people")
        output.confirm_action(f"Merge {subject}?", skip_prompt)
        merged = services.people.merge_people(gallery, int(target.id), int(source.id))
    output.print_result(merged, f"Merged {subject}", as_json)


def split_person(
    person: PersonArgument,
    name: Annotated[str, Argument(help="The new person's name.")],
    face_ids: Annotated[
        list[str] | None, Option("--face", help="A face to move, from `people show`. Repeatable.")
    ] = None,
    track_ids: Annotated[
        list[str] | None, Option("--track", help="A confirmed track to move. Repeatable.")
    ] = None,
    external_id: Annotated[str | None, Option(help="Your own id for the new person.")] = None,
    allow_namesake: AllowNamesake = False,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Move some of a person's faces and confirmed tracks to a new person."""
    moved_ids = {"face_ids": face_ids or [], "track_ids": track_ids or []}
    split = validate_options(
        PersonSplit, name=name, external_id=external_id, allow_namesake=allow_namesake, **moved_ids
    )
    with open_gallery(gallery_name) as (services, gallery):
        person_id = resolve_person_id(services, gallery, person)
        if not (external_id or allow_namesake):
            check_name_unused(services, gallery, name)
        new_person = services.person_split.split_person(gallery, person_id, split)
    output.print_result(new_person, output.format_face_count(new_person), as_json)


def erase_person(
    person: PersonArgument,
    tracks: Annotated[
        PolicyChoice | None, Option(help="Erase their tracks, or keep them without a name.")
    ] = None,
    unclear: Annotated[
        PolicyChoice, Option(help="The same for unclear tracks that may show them.")
    ] = PolicyChoice.keep,
    skip_prompt: SkipPrompt = False,
    gallery_name: GalleryName = "default",
) -> None:
    """Erase a person permanently. If they have tracks, --tracks is required."""
    with open_gallery(gallery_name) as (services, gallery):
        details = resolve_person(services, gallery, person)
        scope = services.erasure.get_scope(gallery, int(details.id))
        subject, track_count = (
            output.format_person(details),
            output.format_count(scope.track_count, "track"),
        )
        if scope.track_count and tracks is None:
            detail = (
                f"{subject} has {track_count}: give --tracks erase, or --tracks keep to unname them"
            )
            raise ConflictError("person_has_tracks", detail)
        if tracks == "erase":
            subject += f", with {track_count}"
        if unclear == "erase":
            subject += (
                f", with {output.format_count(len(scope.unclear_track_ids), 'unclear track')}"
            )
        output.confirm_action(f"Erase {subject}? This cannot be undone.", skip_prompt)
        track_policy = cast("TrackPolicy | None", tracks and tracks.value)
        remainder = services.erasure.erase_person(
            gallery, int(details.id), track_policy, cast("TrackPolicy", unclear.value)
        )
    output.print_line(f"Erased {subject}")
    if remainder:
        output.print_errors(
            *(f"The unclear track {key} may show them" for key in remainder.unclear_track_ids),
            *(f"The unfinished scan {key} may show them" for key in remainder.unfinished_scan_ids),
            *(f"Scan {key} keeps an upload of them" for key in remainder.kept_upload_scan_ids),
        )


def _print_enrollment(enrollment: Enrolment, as_json: bool) -> None:
    output.print_errors(
        *(f"Left out: {file.detail}" for file in enrollment.rejected), *enrollment.warnings
    )
    output.print_result(enrollment, output.format_face_count(enrollment), as_json)
