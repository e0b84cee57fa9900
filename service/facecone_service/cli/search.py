"""The commands that query the archive: appearances, screen-time and search."""

from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facecone_service import limits
from facecone_service.cli.appearance_selection import (
    AllPeople,
    AnyPeople,
    ExcludedPeople,
    MaxGap,
    resolve_people,
)
from facecone_service.cli.options import (
    AsJson,
    CameraId,
    CapturedSince,
    CapturedUntil,
    CropsDirectory,
    GalleryName,
    MaxCount,
    PersonOption,
    ScanId,
    SourceText,
)
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.cli.crops import write_crops
lazy from facecone_service.cli.person_lookup import resolve_person_id
lazy from facecone_service.schemas.appearances import AppearanceFilter
lazy from facecone_service.schemas.tracks import TrackFilter
lazy from facecone_service.source_file import SourceFile


def list_appearances(
    all_people: AllPeople = None,
    any_people: AnyPeople = None,
    no_people: ExcludedPeople = None,
    max_gap: MaxGap = limits.DEFAULT_MAX_GAP_SECONDS,
    source: SourceText = None,
    scan_id: ScanId = None,
    camera_id: CameraId = None,
    captured_since: CapturedSince = None,
    captured_until: CapturedUntil = None,
    limit: MaxCount = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """List when people are visible, alone or together.

    Without --all and --any, each named person's appearances are listed separately.
    """
    with open_gallery(gallery_name) as (services, gallery):
        person_ids = resolve_people(
            services, gallery, all=all_people, any=any_people, none=no_people
        )
        filters = validate_options(
            AppearanceFilter,
            **person_ids,
            max_gap=max_gap,
            source=source,
            scan_id=scan_id,
            camera_id=camera_id,
            captured_since=captured_since,
            captured_until=captured_until,
        )
        items = list(islice(services.appearances.iterate_appearances(gallery, filters), limit))
    if as_json:
        output.print_json(items)
        return
    rows = [
        (
            *output.format_span(item),
            ", ".join(map(output.format_name, item.people)),
            item.captured and item.captured.date(),
            item.scan_id,
            item.source,
        )
        for item in items
    ]
    output.print_table(["from", "to", "who", "captured", "scan", "source"], rows)


def list_screen_time(
    person: PersonOption = None,
    source: SourceText = None,
    scan_id: ScanId = None,
    camera_id: CameraId = None,
    captured_since: CapturedSince = None,
    captured_until: CapturedUntil = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """List how long each person is visible, longest first."""
    filters = validate_options(
        TrackFilter,
        source=source,
        scan_id=scan_id,
        camera_id=camera_id,
        captured_since=captured_since,
        captured_until=captured_until,
    )
    with open_gallery(gallery_name) as (services, gallery):
        if person is not None:
            filters.person_id = str(resolve_person_id(services, gallery, person))
        totals = services.screen_time.compute_screen_time(gallery, filters).items
    if as_json:
        output.print_json(totals)
        return
    rows = [
        (
            total.person.id,
            output.format_name(total.person),
            output.format_time(total.seconds),
            total.tracks,
            total.sources,
        )
        for total in totals
    ]
    output.print_table(["id", "name", "time", "tracks", "sources"], rows)


def search_by_photo(
    files: Annotated[list[Path], Argument(help="Photos or short clips of one person.")],
    limit: Annotated[
        int, Option(min=1, max=limits.MAX_PAGE_SIZE, help="How many tracks to list.")
    ] = 20,
    crops: CropsDirectory = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Find the tracks most similar to a person in a photo, without enrolling them."""
    with open_gallery(gallery_name, preload_model=True) as (services, gallery):
        sources = list(map(SourceFile, files))
        results = services.track_search.search_by_photo(gallery, sources, limit).items
        if crops:
            faces = [(f"track-{result.track.id}", result.track.face_id) for result in results]
            write_crops(services, gallery, crops, faces)
    if as_json:
        output.print_json(results)
        return
    verdicts = {"known": "yes", "unclear": "maybe", "unknown": "no"}
    rows = [
        (
            track.id,
            output.format_score(result.score),
            verdicts[result.status],
            *output.format_span(track),
            track.person and output.format_name(track.person),
            track.source,
        )
        for result in results
        for track in [result.track]
    ]
    output.print_table(["track", "score", "same person", "from", "to", "name", "source"], rows)
