"""Time ranges in which people are visible, alone or together."""

from typing import Annotated

from fastapi import APIRouter, Query

from facecone_service.api.dependencies import GalleryDep, ServicesDep, require_scope
from facecone_service.schemas.appearances import Appearance, AppearanceQuery
from facecone_service.schemas.paging import Page

router = APIRouter(tags=["archive"], dependencies=require_scope("enroll"))


@router.get("/appearances")
def list_appearances(
    services: ServicesDep, gallery: GalleryDep, query: Annotated[AppearanceQuery, Query()]
) -> Page[Appearance]:
    """List the time ranges in which `all`, `any` and `none` hold, by source and time.

    Repeat a parameter for each person id. Without `all` and `any`, each named person's
    appearances are listed separately.
    """
    return services.appearances.list_appearances(gallery, query)
