"""Users' corrections of tracks."""

from fastapi import APIRouter

from facecone_service.api.dependencies import GalleryDep, ServicesDep, require_scope
from facecone_service.api.history_header import declare_undoable
from facecone_service.schemas.groups import Naming
from facecone_service.schemas.people import Person
from facecone_service.schemas.tracks import Correction, TrackDetail
from facecone_service.text import parse_id

router = APIRouter(tags=["archive"], dependencies=require_scope("enroll"))


@router.post("/tracks/{track_id}/corrections", **declare_undoable())
def correct_track(
    services: ServicesDep, gallery: GalleryDep, track_id: str, body: Correction
) -> TrackDetail:
    """Record who this track is, or who it is not."""
    services.corrections.correct_track(gallery, parse_id(track_id, "track"), body)
    return services.tracks.get_track(gallery, parse_id(track_id, "track"))


@router.delete("/tracks/{track_id}/corrections", **declare_undoable())
def forget_corrections(services: ServicesDep, gallery: GalleryDep, track_id: str) -> TrackDetail:
    """Delete the track's corrections, so that the model decides again."""
    services.corrections.clear_corrections(gallery, parse_id(track_id, "track"))
    return services.tracks.get_track(gallery, parse_id(track_id, "track"))


@router.post("/tracks/{track_id}/enroll", **declare_undoable())
def enroll_track(services: ServicesDep, gallery: GalleryDep, track_id: str) -> Person:
    """Add a confirmed track's most different good faces to its person."""
    return services.track_enrollment.enroll_track(gallery, parse_id(track_id, "track"))


@router.post("/tracks/{track_id}/name", **declare_undoable())
def name_track(services: ServicesDep, gallery: GalleryDep, track_id: str, body: Naming) -> Person:
    """Confirm the track as a new or an existing person, and enroll its best faces."""
    return services.track_enrollment.name_track(gallery, parse_id(track_id, "track"), body)
