"""The commands that review and name groups of unnamed tracks."""

from enum import StrEnum
from functools import partial
from typing import Annotated

from typer import Argument, Option

from facecone_service.cli.options import (
    AllowNamesake,
    AsJson,
    CropsDirectory,
    GalleryName,
    MaxCount,
    NamingArgument,
    NamingExternalId,
)
from facecone_service.cli.tracks import print_tracks
from facecone_service.text import parse_id
lazy from facecone_service.cli import output
lazy from facecone_service.cli.context import open_gallery, validate_options
lazy from facecone_service.cli.crops import write_crops
lazy from facecone_service.cli.paging import iterate_items
lazy from facecone_service.cli.person_lookup import build_naming, format_named_person
lazy from facecone_service.schemas.groups import Group, GroupChange, GroupQuery
lazy from facecone_service.schemas.tracks import TrackQuery

GroupOrder = StrEnum("GroupOrder", ["size", "evidence"])
GroupId = Annotated[str, Argument(help="From `groups list`.")]


def list_groups(
    ignored: Annotated[bool, Option("--ignored", help="List the ignored groups instead.")] = False,
    min_size: Annotated[int, Option(help="The minimum number of tracks.")] = 1,
    order: Annotated[
        GroupOrder, Option(help="`evidence` lists the likeliest real faces first.")
    ] = GroupOrder.size,
    limit: MaxCount = None,
    crops: CropsDirectory = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """List the unnamed tracks, grouped by person, largest group first."""
    query = validate_options(GroupQuery, ignored=ignored, min_size=min_size, order=order.value)
    with open_gallery(gallery_name) as (services, gallery):
        groups = list(iterate_items(partial(services.groups.list_groups, gallery), query, limit))
        if crops:
            faces = [(f"group-{group.id}", key) for group in groups for key in group.face_ids]
            write_crops(services, gallery, crops, faces)
    if as_json:
        output.print_json(groups)
        return
    rows = [
        (group.id, group.size, output.format_time(group.seconds), group.sources) for group in groups
    ]
    output.print_table(["group", "tracks", "time", "sources"], rows)


def show_group(
    group_id: GroupId,
    crops: CropsDirectory = None,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Show a group and its tracks."""
    with open_gallery(gallery_name) as (services, gallery):
        group = services.groups.get_group(gallery, parse_id(group_id, "group"))
        read_page = partial(services.tracks.list_tracks, gallery)
        tracks = list(iterate_items(read_page, TrackQuery(group_id=group.id)))
        if crops:
            faces = [(f"group-{group.id}-track-{track.id}", track.face_id) for track in tracks]
            write_crops(services, gallery, crops, faces)
    if as_json:
        output.print_json({**dict(group), "tracks": tracks})
        return
    output.print_line(_format_group(group))
    print_tracks(tracks, as_json=False)


def name_group(
    group_id: GroupId,
    name: NamingArgument,
    external_id: NamingExternalId = None,
    allow_namesake: AllowNamesake = False,
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Enroll a group's best faces, and give its tracks the name."""
    with open_gallery(gallery_name) as (services, gallery):
        naming = build_naming(services, gallery, name, external_id, allow_namesake)
        person = services.groups.name_group(gallery, parse_id(group_id, "group"), naming)
    message = f"Group {group_id} is now {format_named_person(naming, person)}"
    output.print_result(person, message, as_json)


def merge_groups(
    group_id: GroupId,
    into: Annotated[str, Option(help="The group that remains.")],
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Move a group's tracks to another group."""
    with open_gallery(gallery_name) as (services, gallery):
        target_id, source_id = parse_id(into, "group"), parse_id(group_id, "group")
        group = services.groups.merge_groups(gallery, target_id, source_id)
    output.print_result(group, _format_group(group), as_json)


def split_group(
    group_id: GroupId,
    track_ids: Annotated[list[str], Argument(help="From `groups show`.")],
    gallery_name: GalleryName = "default",
    as_json: AsJson = False,
) -> None:
    """Move some of a group's tracks to a new group."""
    with open_gallery(gallery_name) as (services, gallery):
        moved_ids = [parse_id(track_id, "track") for track_id in track_ids]
        group = services.groups.split_group(gallery, parse_id(group_id, "group"), moved_ids)
    output.print_result(group, _format_group(group), as_json)


def ignore_group(
    group_id: GroupId, gallery_name: GalleryName = "default", as_json: AsJson = False
) -> None:
    """Hide a group from `groups list`."""
    _set_ignored(gallery_name, group_id, as_json, is_ignored=True)


def unignore_group(
    group_id: GroupId, gallery_name: GalleryName = "default", as_json: AsJson = False
) -> None:
    """Show an ignored group in `groups list` again."""
    _set_ignored(gallery_name, group_id, as_json, is_ignored=False)


def _set_ignored(gallery_name: str, group_id: str, as_json: bool, is_ignored: bool) -> None:
    with open_gallery(gallery_name) as (services, gallery):
        change = GroupChange(ignored=is_ignored)
        group = services.groups.update_group(gallery, parse_id(group_id, "group"), change)
    output.print_result(group, _format_group(group), as_json)


def _format_group(group: Group) -> str:
    tracks, sources = (
        output.format_count(group.size, "track"),
        output.format_count(group.sources, "source"),
    )
    return f"Group {group.id}: {tracks} in {sources}{', ignored' if group.ignored else ''}"
