"""Formats tracks as JSON, CSV and WebVTT."""

import csv
import html
import io
import re
from collections.abc import Callable, Iterable, Iterator

from facecone_service.schemas.export import TextFormat
from facecone_service.schemas.tracks import Track

_CSV_COLUMNS = (
    *("source", "start", "end", "name", "status", "score", "reason", "recorded"),
    *("x0", "y0", "x1", "y1", "id", "person_id", "group_id", "scan_id", "camera_id"),
)
# Where the list separator is a semicolon, a spreadsheet begins a cell after each one.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@－＝＋＠])""")
MIN_CUE_MS = 500
"""A one-frame track has zero duration, and a player would never show its cue."""


def format_json(tracks: Iterable[Track]) -> Iterator[str]:
    yield "["
    for index, track in enumerate(tracks):
        yield f"{',' if index else ''}\n{track.model_dump_json()}"
    yield "\n]\n"


def format_csv(tracks: Iterable[Track]) -> Iterator[str]:
    yield "\ufeff"  # Excel reads UTF-8 only with a byte order mark
    yield _format_csv_row(_CSV_COLUMNS)
    for track in tracks:
        cells = dict(track) | dict(zip(("x0", "y0", "x1", "y1"), track.box, strict=True))
        cells["name"] = track.person and track.person.name
        cells["person_id"] = track.person and track.person.id
        cells["recorded"] = track.recorded.isoformat(timespec="seconds")
        yield _format_csv_row(cells[column] for column in _CSV_COLUMNS)


def format_vtt(tracks: Iterable[Track]) -> Iterator[str]:
    """`tracks` must belong to one scan, and be ordered by start time."""
    yield "WEBVTT\n"
    for track in tracks:
        start_ms = round(track.start * 1000)
        end_ms = max(round(track.end * 1000), start_ms + MIN_CUE_MS)
        timing = f"{format_timestamp(start_ms)} --> {format_timestamp(end_ms)}"
        yield f"\n{track.id}\n{timing}\n{html.escape(format_label(track), quote=False)}\n"


TRACK_FORMATTERS: dict[TextFormat, Callable[[Iterable[Track]], Iterator[str]]] = {
    "json": format_json,
    "csv": format_csv,
    "vtt": format_vtt,
}


def format_label(track: Track) -> str:
    return track.person.name if track.person else f"({track.status})"


def _format_csv_row(cells: Iterable[object]) -> str:
    line = io.StringIO()
    escaped_cells = (
        _FORMULA.sub(r"\1'", cell) if isinstance(cell, str) else cell for cell in cells
    )
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(escaped_cells)
    return line.getvalue()


def format_timestamp(milliseconds: int) -> str:
    minutes, remainder = divmod(milliseconds, 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{remainder / 1000:06.3f}"
