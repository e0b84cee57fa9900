"""Groups of unnamed tracks."""

from typing import Annotated

from fastapi import APIRouter, Body, Query

from facecone_service.api.dependencies import GalleryDep, ServicesDep, require_scope
from facecone_service.api.history_header import declare_undoable
from facecone_service.schemas.groups import Group, GroupChange, GroupQuery, Naming
from facecone_service.schemas.paging import Page
from facecone_service.schemas.people import Person
from facecone_service.text import parse_id

router = APIRouter(prefix="/groups", tags=["groups"], dependencies=require_scope("enroll"))


@router.get("")
def list_groups(
    services: ServicesDep, gallery: GalleryDep, query: Annotated[GroupQuery, Query()]
) -> Page[Group]:
    """List the tracks that have no name, grouped by person, largest group first."""
    return services.groups.list_groups(gallery, query)


@router.get("/{group_id}")
def get_group(services: ServicesDep, gallery: GalleryDep, group_id: str) -> Group:
    return services.groups.get_group(gallery, parse_id(group_id, "group"))


@router.patch("/{group_id}", **declare_undoable())
def change_group(
    services: ServicesDep, gallery: GalleryDep, group_id: str, body: GroupChange
) -> Group:
    return services.groups.update_group(gallery, parse_id(group_id, "group"), body)


@router.post("/{group_id}/name", **declare_undoable())
def name_group(services: ServicesDep, gallery: GalleryDep, group_id: str, body: Naming) -> Person:
    """Enroll the group's best and most diverse faces, and give its tracks the name."""
    return services.groups.name_group(gallery, parse_id(group_id, "group"), body)


@router.post("/{group_id}/merge", **declare_undoable())
def merge_groups(
    services: ServicesDep,
    gallery: GalleryDep,
    group_id: str,
    other_id: Annotated[str, Body(embed=True)],
) -> Group:
    """Move the other group's tracks to this group, and delete the other."""
    ids = parse_id(group_id, "group"), parse_id(other_id, "group")
    return services.groups.merge_groups(gallery, *ids)


@router.post("/{group_id}/split", **declare_undoable(201))
def split_group(
    services: ServicesDep,
    gallery: GalleryDep,
    group_id: str,
    track_ids: Annotated[list[str], Body(embed=True)],
) -> Group:
    """Move these tracks to a new group, and return that group."""
    moved_ids = [parse_id(track_id, "track") for track_id in track_ids]
    return services.groups.split_group(gallery, parse_id(group_id, "group"), moved_ids)
