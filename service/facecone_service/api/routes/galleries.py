"""Galleries."""

from fastapi import APIRouter

from facecone_service.api.dependencies import CallerDep, GalleryDep, ServicesDep, require_scope
from facecone_service.schemas.galleries import GalleryChange, GalleryInfo, NewGallery
from facecone_service.schemas.model_changes import ModelChoice, ModelStatus
from facecone_service.schemas.paging import Page

router = APIRouter(prefix="/v1/galleries", tags=["galleries"])


@router.get("")
def list_galleries(services: ServicesDep, caller: CallerDep) -> Page[GalleryInfo]:
    galleries = services.galleries.list_galleries()
    permitted = (gallery for gallery in galleries if caller.gallery in (None, gallery.name))
    return Page(items=list(map(services.galleries.describe_gallery, permitted)), next=None)


@router.post("", status_code=201, dependencies=require_scope("admin", all_galleries=True))
def create_gallery(services: ServicesDep, body: NewGallery) -> GalleryInfo:
    return services.galleries.describe_gallery(services.galleries.create_gallery(body))


@router.get("/{gallery}")
def get_gallery(services: ServicesDep, gallery: GalleryDep) -> GalleryInfo:
    return services.galleries.describe_gallery(gallery)


@router.patch("/{gallery}", dependencies=require_scope("admin"))
def change_gallery(services: ServicesDep, gallery: GalleryDep, body: GalleryChange) -> GalleryInfo:
    return services.galleries.describe_gallery(services.galleries.update_gallery(gallery, body))


@router.delete("/{gallery}", status_code=204, dependencies=require_scope("admin"))
def delete_gallery(services: ServicesDep, gallery: GalleryDep) -> None:
    """Erase the gallery with all its people, scans and tracks."""
    services.galleries.delete_gallery(gallery)


@router.get("/{gallery}/model", dependencies=require_scope("admin"))
def get_model_status(services: ServicesDep, gallery: GalleryDep) -> ModelStatus:
    """Get the gallery's model, and the progress of a change."""
    return services.model_changes.get_status(gallery)


@router.put("/{gallery}/model", status_code=202, dependencies=require_scope("admin"))
def change_model(services: ServicesDep, gallery: GalleryDep, body: ModelChoice) -> ModelStatus:
    """Re-embed the stored faces with another model, in the background. Drops imported vectors."""
    return services.model_changes.request_change(gallery, body.model)
