"""The models that a gallery can use."""

import logging

from fastapi import APIRouter

from facecone_service.api.dependencies import ServicesDep, require_scope
from facecone_service.schemas.models import ModelInfo
from facecone_service.schemas.paging import Page
from facecone_service.services.model_catalog import describe_models

log = logging.getLogger(__name__)
router = APIRouter(prefix="/v1/models", tags=["galleries"], dependencies=require_scope("admin"))


@router.get("")
def list_models(services: ServicesDep) -> Page[ModelInfo]:
    """List each model's license, size, speed and accuracy. An invalid card is omitted."""
    return Page(items=describe_models(services.settings, log.warning), next=None)
