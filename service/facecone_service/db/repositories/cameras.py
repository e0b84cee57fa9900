"""Cameras. The process that holds a camera's lease reads its row, and reports its health there."""

from collections.abc import Mapping, Sequence

from sqlalchemy import select, update

from facecone_service.db.repositories.base import EntityRepository
from facecone_service.db.tables import cameras, galleries
from facecone_service.db.unit_of_work import Record, UnitOfWork

_ALL_CAMERAS = select(
    *cameras.c["id", "name", "url", "options", "health", "picture_wanted"],
    galleries.c.name.label("gallery"),
).join(galleries)


class CameraRepository(EntityRepository):
    table, kind = cameras, "camera"
    query = select(*cameras.c["id", "name", "url", "options", "health", "picture_time"])

    def find_picture(self, camera_id: int, min_time: float) -> bytes:
        """Return the stored JPEG if it is newer than `min_time`, or else no bytes."""
        query = select(cameras.c.picture).where(*self._match_values({"id": camera_id}))
        return bytes(self._uow.scalar(query.where(cameras.c.picture_time > min_time)) or b"")


def list_all_cameras(uow: UnitOfWork) -> Sequence[Record]:
    return uow.execute(_ALL_CAMERAS).all()


def update_camera(uow: UnitOfWork, camera_id: int, **values: object) -> None:
    uow.execute(update(cameras).filter_by(id=camera_id), values)


def report_health(uow: UnitOfWork, reports: Mapping[int, object], min_picture_time: float) -> None:
    """Store a health report by camera id, and delete those cameras' older pictures."""
    for camera_id, health in reports.items():
        update_camera(uow, camera_id, health=health)
    is_stale = cameras.c.id.in_(reports) & (cameras.c.picture_time < min_picture_time)
    uow.update_rows(cameras, is_stale, picture=None, picture_time=None)
