"""The history of users' actions."""

from fastapi import APIRouter

from facecone_service.api.dependencies import GalleryDep, PagingQuery, ServicesDep, require_scope
from facecone_service.schemas.history import HistoryEntry
from facecone_service.schemas.paging import Page
from facecone_service.text import parse_id

router = APIRouter(prefix="/history", tags=["history"], dependencies=require_scope("enroll"))


@router.get("")
def list_history(
    services: ServicesDep, gallery: GalleryDep, paging: PagingQuery
) -> Page[HistoryEntry]:
    """List the namings, merges, splits, ignores and corrections, newest first."""
    return services.history.list_entries(gallery, paging)


@router.post("/{entry_id}/undo")
def undo_entry(services: ServicesDep, gallery: GalleryDep, entry_id: str) -> HistoryEntry:
    """Restore the state before this entry, unless a later change depends on it."""
    return services.history.undo_entry(gallery, parse_id(entry_id, "history_entry"))
