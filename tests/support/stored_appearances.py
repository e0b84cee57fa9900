"""Stores scans with given properties and named tracks, without any video."""

from sqlalchemy import insert, select

from facecone_service.db.tables import matches, scans, tracks
from tests.support.api_client import write_clip


class AppearanceStore:
    """Scans one clip of ORL people 1 and 2, and copies its rows with other values."""

    def __init__(self, api, directory, first_name="Ada", second_name="Bob"):
        self._database = api.services.database
        self.person_ids = [api.enroll(first_name, 1)["id"], api.enroll(second_name, 2)["id"]]
        api.scan(write_clip(directory / "template.mp4", (1,), (2,), numbers=(6,)))
        with self._database.begin_write() as uow:
            [self._scan] = uow.execute(select(scans)).mappings()
            self._tracks = uow.execute(select(tracks).order_by(tracks.c.start)).mappings().all()
            self._matches = {row.track_id: row._asdict() for row in uow.execute(select(matches))}

    def add_scan(self, spans, **columns):
        """Return the id of a new scan. `spans` has (person index, start, end) for each track."""
        with self._database.begin_write() as uow:
            scan_id = _insert_copy(uow, scans, self._scan, **columns)
            for person_index, start, end in spans:
                track = self._tracks[person_index]
                track_id = _insert_copy(uow, tracks, track, scan_id=scan_id, start=start, end=end)
                match = self._matches[track["id"]] | {"track_id": track_id, "span_source": scan_id}
                span = {"span_start": round(start * 1000), "span_end": round(end * 1000)}
                uow.execute(insert(matches), match | span)
        return str(scan_id)


def _insert_copy(uow, table, row, **columns):
    values = {name: value for name, value in row.items() if name != "id"} | columns
    return uow.execute(insert(table).returning(table.c.id), values).scalar_one()
