"""Creates, reads and deletes renders. Workers run them."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from facecone.errors import ConflictError, NotFoundError, OverloadedError
from facecone_service import limits
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore, GalleryUnitOfWork
from facecone_service.db.repositories.audit import current_actor, record_action
from facecone_service.db.repositories.people import PersonRepository
from facecone_service.db.repositories.renders import RenderRepository, count_unfinished
from facecone_service.db.unit_of_work import Record
from facecone_service.schemas.paging import Page, Paging
from facecone_service.schemas.renders import RENDER_KINDS, NewRender, Render
from facecone_service.schemas.scans import UNFINISHED_STATES
from facecone_service.services.render_storage import MEDIA_TYPES, RenderStorage
from facecone_service.services.renderer import Renderer, RenderPlan


@dataclass(frozen=True)
class ServedFile:
    path: Path
    media_type: str
    name: str
    """The name to offer for saving it."""


@dataclass(frozen=True)
class RenderService:
    store: GalleryStore
    storage: RenderStorage
    renderer: Renderer

    def create_render(self, gallery: GalleryRecord, request: NewRender) -> Render:
        """Validate the request, and queue its render for any server."""
        plan = self.renderer.plan_render(gallery, request)
        options = request.model_dump(mode="json", exclude_unset=True)
        with self.store.begin_write(gallery) as uow:
            render_id = queue_render(uow, request.kind, options, plan)
            record_action(uow, "render", render_id)
            return self._build_render(RenderRepository(uow).get_row(render_id))

    def get_render(self, gallery: GalleryRecord, render_id: int) -> Render:
        with self.store.begin_read(gallery) as uow:
            return self._build_render(RenderRepository(uow).get_row(render_id))

    def list_renders(self, gallery: GalleryRecord, paging: Paging) -> Page[Render]:
        with self.store.begin_read(gallery) as uow:
            rows, cursor = RenderRepository(uow).read_page(paging, descending=True)
        return Page(items=list(map(self._build_render, rows)), next=cursor)

    def locate_output(self, gallery: GalleryRecord, render_id: int) -> ServedFile:
        """Raise `render_not_done` unless the render is done."""
        with self.store.begin_read(gallery) as uow:
            row = RenderRepository(uow).get_row(render_id)
        if row.state != "done":
            detail = f"Render {render_id} has no file, as its state is {row.state}"
            raise ConflictError("render_not_done", detail)
        if not (path := self.storage.get_output_path(row)).is_file():
            detail = f"The file of render {render_id} is not in this server's data directory"
            raise NotFoundError("output_unavailable", detail)
        return ServedFile(path, MEDIA_TYPES[row.suffix], f"{row.kind}-{row.id}{row.suffix}")

    def delete_render(self, gallery: GalleryRecord, render_id: int) -> None:
        """Delete a render with its file. A running one stops at its next progress update."""
        with self.store.begin_write(gallery) as uow:
            RenderRepository(uow).delete_row(RenderRepository(uow).get_row(render_id).id)
            record_action(uow, "delete_render", render_id)
        self.storage.remove_orphans()

    def _build_render(self, row: Record) -> Render:
        is_ended = row.state not in UNFINISHED_STATES
        expires = row.used + self.storage.retention_seconds if is_ended else None
        return Render(**build_status_fields(row), request=row.options, expires=expires)


def queue_render(uow: GalleryUnitOfWork, kind: str, options: object, plan: RenderPlan) -> int:
    """Insert a queued render or proxy, and return its id."""
    uow.check_disk_space()
    queued_kinds = RENDER_KINDS if kind in RENDER_KINDS else [kind]
    if count_unfinished(uow, queued_kinds) >= limits.MAX_QUEUED_RENDERS:
        detail = f"{limits.MAX_QUEUED_RENDERS} renders or proxies are queued"
        raise OverloadedError("queue_full", detail)
    for person_id in plan.person_ids:  # the person may have been erased since the plan was made
        PersonRepository(uow).get_row(person_id)
    render_id = RenderRepository(uow).insert_row(
        kind=kind,
        options=options,
        person_ids=list(plan.person_ids),
        actor=current_actor.get(),
        suffix=plan.suffix,
        created=time.time(),
        used=time.time(),
    )
    RenderRepository(uow).add_sources(render_id, plan.source_hashes)
    return render_id


def build_status_fields(row: Record) -> dict[str, Any]:
    """A render that no process holds is `queued`."""
    state = "queued" if row.state == "running" and not row.is_leased else row.state
    return row._asdict() | {"state": state, "media_type": MEDIA_TYPES[row.suffix]}
