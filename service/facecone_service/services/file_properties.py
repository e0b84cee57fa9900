"""Converts between a file's properties, a scan's columns and their wire values."""

from datetime import UTC, datetime, timedelta, timezone

from facecone.media import open_media
from facecone_service.db.unit_of_work import Record
from facecone_service.source_file import SourceFile


def probe_file(file: SourceFile) -> dict[str, object]:
    """Validate the file, and return the values of the scan's columns that describe its content.

    A capture time without a UTC offset is stored as UTC, so it keeps the camera's date and time.
    """
    with open_media(file.content, file.name) as media:
        properties = media.read_properties()
        values = {"duration": media.duration, "width": media.size[0], "height": media.size[1]}
    rate, captured = properties.frame_rate, properties.captured
    offset = captured.utcoffset() if captured else None
    return values | {
        "frame_rate": rate and f"{rate.numerator}/{rate.denominator}",
        "start_timecode": properties.start_timecode,
        "captured": captured and captured.replace(tzinfo=captured.tzinfo or UTC).timestamp(),
        "capture_offset": None if offset is None else round(offset.total_seconds()),
        "timestamp_origin": properties.timestamp_origin,
        "first_frame_time": properties.first_frame_time,
    }


def decode_capture_time(scan: Record) -> datetime | None:
    """Return the capture time with the file's own UTC offset, or else in UTC."""
    if scan.captured is None:
        return None
    return datetime.fromtimestamp(scan.captured, timezone(timedelta(0, scan.capture_offset or 0)))
