"""The command enroll."""

import unicodedata
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from facecone.errors import ConflictError, InvalidInputError
from facecone_service.cli.options import AsJson, Erased, ErasedChoice, GalleryName
lazy from facecone.cpus import count_cpus
lazy from facecone.media.directories import is_non_media_file, list_entries, walk_files
lazy from facecone.media.memory_budget import DECODE_BUDGET
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery
lazy from facecone_service.schemas.people import Enrolment
lazy from facecone_service.services.enrollment import EnrollmentOptions
lazy from facecone_service.source_file import SourceFile


def enroll_directory(
    directory: Annotated[Path, Argument(help="Holds a subdirectory, or a file, for each person.")],
    allow_duplicates: Annotated[
        bool, Option("--allow-duplicates", help="Enroll twins too.")
    ] = False,
    erased: Erased = ErasedChoice.skip,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Enroll people from a directory. A second run adds only what is new."""
    paths_by_name = _list_people(directory)
    people: list[Enrolment] = []
    failure_count = skipped_count = 0
    with (
        open_gallery(gallery_name, create=True, preload_model=True) as (services, gallery),
        DECODE_BUDGET.disable_timeout(),
        output.show_progress("Enrolling") as on_progress,
    ):
        options = EnrollmentOptions(allow_duplicates, skip_erased=erased == "skip")
        pool = ThreadPoolExecutor(2 * count_cpus())  # some threads wait for the disk
        futures = {
            name: pool.submit(
                services.enrollment.upsert_person,
                gallery,
                name,
                list(map(SourceFile, paths)),
                options,
            )
            for name, paths in paths_by_name.items()
        }
        try:
            for index, (name, future) in enumerate(futures.items()):
                on_progress(index, len(futures))
                try:
                    people.append(person := future.result())
                except (InvalidInputError, ConflictError) as error:
                    if error.code == "erased_person":
                        output.print_errors(
                            f"{name} was erased, and is skipped without --erased restore"
                        )
                        skipped_count += 1
                    elif not all(is_non_media_file(path, error) for path in paths_by_name[name]):
                        output.print_errors(f"{name} was not enrolled: {error}")
                        failure_count += 1
                    continue
                output.print_errors(
                    *(f"{name}: left out: {file.detail}" for file in person.rejected)
                )
                output.print_errors(*(f"{name}: {warning}" for warning in person.warnings))
        finally:
            pool.shutdown(cancel_futures=True)
    if not (people or failure_count or skipped_count):
        raise InvalidInputError("no_files", f"{directory} holds no photos or clips")
    if as_json:
        output.print_json(people)
    elif people:
        face_count = sum(person.face_count for person in people)
        output.print_line(f"Enrolled in {gallery_name}: {len(people)} people, {face_count} faces")
    raise typer.Exit(bool(failure_count))


def _list_people(directory: Path) -> dict[str, list[Path]]:
    paths_by_name: defaultdict[str, list[Path]] = defaultdict(list)
    for entry in list_entries(directory):
        name = unicodedata.normalize("NFC", entry.name if entry.is_dir() else entry.stem)
        paths_by_name[name.strip()] += walk_files(entry)
    return {name: paths for name, paths in paths_by_name.items() if paths}
