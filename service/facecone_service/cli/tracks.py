"""The commands that list, correct and erase stored tracks."""

from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from typing import Annotated

from typer import Argument, Option

from facecone.errors import InvalidInputError
from facecone_service.cli.options import (
    AllowNamesake,
    AsJson,
    CameraId,
    CapturedSince,
    CapturedUntil,
    CropsDirectory,
    GalleryName,
    MaxCount,
    NamingArgument,
    NamingExternalId,
    PersonOption,
    ScanId,
    SkipPrompt,
    SourceText,
)
from facecone_service.text import parse_id
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.cli.crops import write_crops
lazy from facecone_service.cli.paging import iterate_items
lazy from facecone_service.cli.person_lookup import (
    build_naming,
    format_named_person,
    resolve_person_id,
)
lazy from facecone_service.db.gallery_store import GalleryRecord
lazy from facecone_service.schemas.tracks import Correction, Track, TrackDetail, TrackQuery
lazy from facecone_service.services.container import Services

StatusChoice = StrEnum("StatusChoice", ["known", "unknown", "unclear"])
TrackIds = Annotated[list[str], Argument(help="From `tracks list`.")]


def list_tracks(
    person: PersonOption = None,
    status: StatusChoice | None = None,
    group_id: Annotated[str | None, Option("--group", help="Only this group.")] = None,
    source: SourceText = None,
    scan_id: ScanId = None,
    camera_id: CameraId = None,
    captured_since: CapturedSince = None,
    captured_until: CapturedUntil = None,
    start: Annotated[float | None, Option(help="Seen at or after this second.")] = None,
    end: Annotated[float | None, Option(help="Seen at or before this second.")] = None,
    limit: MaxCount = None,
    crops: CropsDirectory = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """List the tracks, newest first."""
    query = validate_options(
        TrackQuery,
        status=status and status.value,
        group_id=group_id,
        source=source,
        scan_id=scan_id,
        camera_id=camera_id,
        captured_since=captured_since,
        captured_until=captured_until,
        start=start,
        end=end,
    )
    with open_gallery(gallery_name) as (services, gallery):
        if person is not None:
            query.person_id = str(resolve_person_id(services, gallery, person))
        tracks = list(iterate_items(partial(services.tracks.list_tracks, gallery), query, limit))
        if crops:
            write_crops(
                services, gallery, crops, [(f"track-{track.id}", track.face_id) for track in tracks]
            )
    print_tracks(tracks, as_json)


def show_track(
    track_id: str,
    crops: CropsDirectory = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Show a track and its candidates."""
    with open_gallery(gallery_name) as (services, gallery):
        [track] = _get_tracks(services, gallery, [track_id])
        if crops:
            write_crops(
                services, gallery, crops, [(f"track-{track.id}", key) for key in track.face_ids]
            )
    if as_json:
        output.print_json(track)
        return
    output.print_line(_format_track(track))
    output.print_fields(
        reason=track.reason, scan=track.scan_id, camera=track.camera_id, group=track.group_id
    )
    if track.candidates:
        output.print_candidates(track)


def confirm_tracks(
    track_ids: TrackIds,
    person: Annotated[
        str | None, Option(help="A name or id. By default, the track's person.")
    ] = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Record who these tracks show, which overrides the model."""
    _correct_tracks(gallery_name, track_ids, person, as_json, is_person=True)


def reject_tracks(
    track_ids: TrackIds,
    person: Annotated[
        str | None, Option(help="A name or id. By default, the track's person.")
    ] = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Record who these tracks do not show. That person loses any faces enrolled from them."""
    _correct_tracks(gallery_name, track_ids, person, as_json, is_person=False)


def clear_corrections(
    track_ids: TrackIds, gallery_name: GalleryName = "default", as_json: AsJson = False
) -> None:
    """Delete these tracks' corrections, so that the model decides again."""
    with open_gallery(gallery_name) as (services, gallery):
        for track in _get_tracks(services, gallery, track_ids):
            services.corrections.clear_corrections(gallery, int(track.id))
        print_tracks(_get_tracks(services, gallery, track_ids), as_json)


def name_track(
    track_id: str,
    name: NamingArgument,
    external_id: NamingExternalId = None,
    allow_namesake: AllowNamesake = False,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Enroll a track's best faces, and give it the name."""
    with open_gallery(gallery_name) as (services, gallery):
        naming = build_naming(services, gallery, name, external_id, allow_namesake)
        person = services.track_enrollment.name_track(gallery, parse_id(track_id, "track"), naming)
    message = f"Track {track_id} is now {format_named_person(naming, person)}"
    output.print_result(person, message, as_json)


def enroll_track(
    track_id: str, gallery_name: GalleryName = "default", as_json: AsJson = False
) -> None:
    """Add a confirmed track's most different good faces to its person."""
    with open_gallery(gallery_name) as (services, gallery):
        person = services.track_enrollment.enroll_track(gallery, parse_id(track_id, "track"))
    output.print_result(person, output.format_face_count(person), as_json)


def erase_tracks(
    track_ids: TrackIds, skip_prompt: SkipPrompt = False, gallery_name: GalleryName = "default"
) -> None:
    """Erase tracks permanently, with any faces that were enrolled from them."""
    with open_gallery(gallery_name) as (services, gallery):
        tracks = _get_tracks(services, gallery, track_ids)
        question = f"Erase {output.format_count(len(tracks), 'track')}? This cannot be undone."
        output.confirm_action(question, skip_prompt, map(_format_track, tracks))
        for track in tracks:
            services.erasure.erase_track(gallery, int(track.id))
            output.print_line(f"Erased track {track.id}")


def print_tracks(tracks: Sequence[Track], as_json: bool) -> None:
    if as_json:
        output.print_json(tracks)
        return
    rows = [
        (
            track.id,
            *output.format_span(track),
            output.format_match(track),
            output.format_score(track.score),
            track.scan_id,
            track.source,
        )
        for track in tracks
    ]
    output.print_table(["track", "from", "to", "who", "score", "scan", "source"], rows)


def _get_tracks(
    services: Services, gallery: GalleryRecord, track_ids: Sequence[str]
) -> list[TrackDetail]:
    """Read every track first, so that an unknown id fails the command before any change."""
    row_ids = dict.fromkeys(parse_id(track_id, "track") for track_id in track_ids)
    return [services.tracks.get_track(gallery, row_id) for row_id in row_ids]


def _correct_tracks(
    gallery_name: str, track_ids: Sequence[str], person: str | None, as_json: bool, is_person: bool
) -> None:
    with open_gallery(gallery_name) as (services, gallery):
        chosen_id = None if person is None else str(resolve_person_id(services, gallery, person))
        corrections = {}
        for track in _get_tracks(services, gallery, track_ids):
            if not (person_id := chosen_id or (track.person and track.person.id)):
                detail = f"Track {track.id} has no name: give --person"
                raise InvalidInputError("bad_option", detail)
            corrections[int(track.id)] = Correction(person_id=person_id, is_person=is_person)
        for track_id, correction in corrections.items():
            services.corrections.correct_track(gallery, track_id, correction)
        print_tracks(_get_tracks(services, gallery, track_ids), as_json)


def _format_track(track: Track) -> str:
    start, end = output.format_span(track)
    return f"Track {track.id}: {output.format_match(track)}, {start} to {end} in {track.source}"
