"""Adds, edits and deletes cameras. The process that holds a camera's lease follows its row."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from facecone.errors import UnavailableError
from facecone_service.db.gallery_store import GalleryRecord, GalleryStore
from facecone_service.db.repositories.audit import record_action
from facecone_service.db.repositories.cameras import CameraRepository
from facecone_service.db.repositories.leases import LEASE_SECONDS
from facecone_service.db.repositories.tombstones import TombstoneRepository
from facecone_service.db.unit_of_work import Record
from facecone_service.errors import DuplicateCameraError
from facecone_service.schemas.cameras import Camera, CameraChange, CameraOptions, Health, NewCamera
from facecone_service.schemas.paging import Page, Paging
from facecone_service.services.camera_urls import build_camera_url, compute_stream_key
from facecone_service.text import normalize_text
from facecone_service.urls import mask_url

MAX_PICTURE_AGE_SECONDS = 0.5
PICTURE_TIMEOUT_SECONDS = 4.0
_OPTION_NAMES = set(CameraOptions.model_fields)


@dataclass(frozen=True)
class CameraService:
    store: GalleryStore

    def add_camera(self, gallery: GalleryRecord, new_camera: NewCamera) -> Camera:
        gallery.require_model()
        name, url = normalize_text(new_camera.name), build_camera_url(new_camera)
        options = new_camera.model_dump(mode="json", include=_OPTION_NAMES)
        with self.store.begin_write(gallery) as uow:
            cameras = CameraRepository(uow)
            for row in [] if new_camera.allow_duplicate else _find_stream_rows(cameras, url):
                is_identical = (row.name, row.url) == (name, url) and (
                    CameraOptions(**row.options) == CameraOptions(**options)
                )
                if is_identical or new_camera.allow_duplicate is False:
                    raise DuplicateCameraError(str(row.id), row.name)
            camera_id = cameras.insert_row(name=name, url=url, options=options)
            record_action(uow, "add_camera", camera_id)
            return _read_camera(cameras, camera_id)

    def get_camera(self, gallery: GalleryRecord, camera_id: int) -> Camera:
        with self.store.begin_read(gallery) as uow:
            return _read_camera(CameraRepository(uow), camera_id)

    def list_cameras(self, gallery: GalleryRecord, paging: Paging) -> Page[Camera]:
        with self.store.begin_read(gallery) as uow:
            rows, cursor = CameraRepository(uow).read_page(paging)
            return Page(items=_build_cameras(CameraRepository(uow), rows), next=cursor)

    def update_camera(self, gallery: GalleryRecord, camera_id: int, change: CameraChange) -> Camera:
        with self.store.begin_write(gallery) as uow:
            cameras = CameraRepository(uow)
            row = cameras.get_row(camera_id)
            options = change.model_dump(mode="json", exclude_unset=True, include=_OPTION_NAMES)
            url = build_camera_url(change, row.url)
            values: dict[str, Any] = {"options": row.options | options, "url": url}
            if "name" in change.model_fields_set:
                values["name"] = normalize_text(change.name)
            is_new_stream = compute_stream_key(url) != compute_stream_key(row.url)
            must_be_unique = is_new_stream and change.allow_duplicate is False
            if must_be_unique and (duplicates := _find_stream_rows(cameras, url)):
                raise DuplicateCameraError(str(duplicates[0].id), duplicates[0].name)
            if (values["options"], values["url"]) != (row.options, row.url):
                health = Health(**row.health or {}).reset_state().model_dump(mode="json")
                values |= {"health": health, "picture": None, "picture_time": None}
            cameras.update_row(camera_id, **values)
            record_action(uow, "change_camera", camera_id)
            return _read_camera(cameras, camera_id)

    def delete_camera(self, gallery: GalleryRecord, camera_id: int) -> None:
        """Delete the camera with its tracks and events."""
        with self.store.begin_write(gallery) as uow:
            CameraRepository(uow).delete_row(camera_id)
            TombstoneRepository(uow).record_ids("cameras", [camera_id])
            record_action(uow, "delete_camera", camera_id)
            uow.purge_on_commit()

    def request_picture(self, gallery: GalleryRecord, camera_id: int) -> bytes:
        """Return a recent JPEG, which the camera's worker encodes on request."""
        with self.store.begin_read(gallery) as uow:
            row = CameraRepository(uow).get_row(camera_id)
        if (state := _build_health(row).state) not in ("live", "connecting"):
            raise UnavailableError("no_picture", f"The camera {camera_id} is {state}")
        request_time = time.time()
        min_time = request_time - MAX_PICTURE_AGE_SECONDS
        if (row.picture_time or 0) <= min_time:
            with self.store.begin_write(gallery) as uow:
                CameraRepository(uow).update_row(camera_id, picture_wanted=request_time)
        while time.time() < request_time + PICTURE_TIMEOUT_SECONDS:
            with self.store.begin_read(gallery) as uow:
                if jpeg := CameraRepository(uow).find_picture(camera_id, min_time):
                    return jpeg
            time.sleep(0.05)
        detail = f"The camera {camera_id} sent no frame within {PICTURE_TIMEOUT_SECONDS:g} s"
        raise UnavailableError("no_picture", detail)


def _find_stream_rows(cameras: CameraRepository, url: str) -> list[Record]:
    stream_key = compute_stream_key(url)
    return [row for row in cameras.find_rows() if compute_stream_key(row.url) == stream_key]


def _read_camera(cameras: CameraRepository, camera_id: int) -> Camera:
    return _build_cameras(cameras, [cameras.get_row(camera_id)])[0]


def _build_cameras(cameras: CameraRepository, rows: Sequence[Record]) -> list[Camera]:
    first_ids = {compute_stream_key(row.url): row.id for row in reversed(cameras.find_rows())}
    return [_build_camera(row, first_ids.get(compute_stream_key(row.url), row.id)) for row in rows]


def _build_camera(row: Record, first_id: int) -> Camera:
    return Camera(
        id=str(row.id),
        name=row.name,
        url=mask_url(row.url),
        health=_build_health(row),
        duplicate_of=None if first_id == row.id else str(first_id),
        **row.options,
    )


def _build_health(row: Record) -> Health:
    if not CameraOptions(**row.options).enabled:
        return Health(state="disabled")
    health = Health(**row.health or {})
    report_time = (row.health or {}).get("reported")
    if report_time and time.time() - report_time > LEASE_SECONDS:
        error = f"No server has reported on this camera for {LEASE_SECONDS:g} s"
        return health.mark_failed("offline", error, datetime.fromtimestamp(report_time, UTC))
    return health
