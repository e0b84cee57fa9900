"""Background jobs that write a reel, a redacted copy or an annotated copy."""

from fastapi import APIRouter, Request
from starlette.responses import FileResponse

from facecone_service.api.dependencies import GalleryDep, PagingQuery, ServicesDep, require_scope
from facecone_service.api.file_responses import FILE_RESPONSE, build_file_response
from facecone_service.schemas.paging import Page
from facecone_service.schemas.renders import NewRender, Render
from facecone_service.text import parse_id

router = APIRouter(prefix="/renders", tags=["renders"], dependencies=require_scope("admin"))


@router.post("", status_code=202)
def start_render(
    services: ServicesDep, gallery: GalleryDep, body: NewRender, request: Request
) -> Render:
    """Queue a render. Poll it until its `state` is `done` or `failed`."""
    render = services.renders.create_render(gallery, body)
    for worker in request.app.state.render_workers:
        worker.wake_up()
    return render


@router.get("")
def list_renders(services: ServicesDep, gallery: GalleryDep, paging: PagingQuery) -> Page[Render]:
    """List the renders, newest first."""
    return services.renders.list_renders(gallery, paging)


@router.get("/{render_id}")
def get_render(services: ServicesDep, gallery: GalleryDep, render_id: str) -> Render:
    return services.renders.get_render(gallery, parse_id(render_id, "render"))


@router.get("/{render_id}/file", **FILE_RESPONSE)
def get_render_file(services: ServicesDep, gallery: GalleryDep, render_id: str) -> FileResponse:
    file = services.renders.locate_output(gallery, parse_id(render_id, "render"))
    return build_file_response(file)


@router.delete("/{render_id}", status_code=204)
def delete_render(services: ServicesDep, gallery: GalleryDep, render_id: str) -> None:
    """Cancel the render if it is unfinished, and delete its file."""
    services.renders.delete_render(gallery, parse_id(render_id, "render"))
