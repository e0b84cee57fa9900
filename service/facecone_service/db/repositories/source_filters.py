"""The conditions of `SourceFilter` that tracks and appearances share."""

from operator import ge, le
from typing import Any

from sqlalchemy import ColumnElement, func, select

from facecone_service.db.tables import cameras, scans, source_paths
from facecone_service.db.unit_of_work import Condition
from facecone_service.schemas.dates import to_timestamp
from facecone_service.schemas.tracks import SourceFilter
from facecone_service.text import make_printable

SOURCE_NAME = func.coalesce(scans.c.source, cameras.c.name).label("source")


def match_name(name: ColumnElement[str], text: str) -> Condition:
    return name.icontains(make_printable(text), autoescape=True)


def match_scan_name(gallery_id: int, text: str) -> Condition:
    """Match the scans whose name, or the path of any copy of their file, contains `text`."""
    copies = select(source_paths.c.source_hash).filter_by(gallery_id=gallery_id)
    copies = copies.where(match_name(source_paths.c.path, text))
    return match_name(scans.c.source, text) | scans.c.source_hash.in_(copies)


def match_capture_date(captured: ColumnElement[Any], filters: SourceFilter) -> list[Condition]:
    """Compare the Unix time `captured` with the bounds; in local time if they have no offset."""
    local_time = captured + func.coalesce(scans.c.capture_offset, 0)
    return [
        compare(captured if bound.tzinfo else local_time, to_timestamp(bound))
        for compare, bound in ((ge, filters.captured_since), (le, filters.captured_until))
        if bound
    ]
