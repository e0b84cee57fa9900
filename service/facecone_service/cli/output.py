"""Prints results to standard output, and progress and errors to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import typer
from pydantic_core import to_json
from rich.cells import cell_len, set_cell_size
from rich.console import Console
lazy from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from facecone_service.text import make_printable
lazy from facecone_service.schemas.appearances import Appearance
lazy from facecone_service.schemas.matches import Match
lazy from facecone_service.schemas.people import Person, PersonName
lazy from facecone_service.schemas.tracks import Track

_stdout = Console(markup=False, emoji=False, highlight=False)
_stderr = Console(markup=False, emoji=False, highlight=False, stderr=True)


def print_line(line: str) -> None:
    _stdout.print(make_printable(line), soft_wrap=True)


def print_errors(*lines: str) -> None:
    for line in lines:
        _stderr.print(f"facecone: {make_printable(line)}", soft_wrap=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(to_json(value, indent=2) + b"\n")


def print_result(value: object, summary: str, as_json: bool) -> None:
    if as_json:
        print_json(value)
    else:
        print_line(summary)


def print_fields(**fields: object) -> None:
    """Print a line for each field that is not None."""
    for name, value in fields.items():
        if value is not None:
            print_line(f"{name.replace('_', ' ')}: {value}")


def print_table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print one line for each row. No cell is truncated or wrapped, so paths can be copied."""
    lines = [
        ["" if cell is None else make_printable(str(cell)) for cell in row]
        for row in (header, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    header_text, *row_texts = (
        f" {'  '.join(map(set_cell_size, cells, widths, strict=True))}".rstrip() for cells in lines
    )
    _stdout.print(header_text, style="bold", soft_wrap=True)
    sys.stdout.writelines(f"{text}\n" for text in row_texts)


def print_candidates(match: Match) -> None:
    rows = [
        (format_name(candidate.person), f"{candidate.score:.3f}") for candidate in match.candidates
    ]
    print_table(["candidate", f"score (threshold {match.threshold:.3f})"], rows)


def confirm_action(question: str, skip_prompt: bool, details: Iterable[str] = ()) -> None:
    """Ask on standard error, and abort the command unless the answer is yes."""
    if not skip_prompt:
        print_errors(*details)
        typer.confirm(make_printable(question), abort=True, err=True)


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a progress bar, and yield a callback that takes the completed count and the total."""
    label = TextColumn("{task.description}", markup=False)
    columns = label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    is_hidden = not _stderr.is_terminal
    with Progress(
        *columns, console=_stderr, transient=True, redirect_stdout=False, disable=is_hidden
    ) as bar:
        task = bar.add_task(description, total=None)
        yield lambda completed, total: bar.update(task, completed=completed, total=total)


def format_match(match: Match) -> str:
    return format_name(match.person) if match.person else f"{match.status} ({match.reason})"


def format_person(person: PersonName) -> str:
    return f"{person.name} (id {person.id})"


def format_name(person: PersonName) -> str:
    """Return the name, with the id only if another person has that name too."""
    return format_person(person) if person.has_namesake else person.name


def format_face_count(person: Person) -> str:
    return f"{format_person(person)} has {format_count(person.face_count, 'face')}"


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def format_score(score: float | None) -> str | None:
    return None if score is None else f"{score:.2f}"


def format_time(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def format_span(span: Track | Appearance) -> list[str]:
    """Return the start and the end: positions in a file, or a camera's times in UTC."""
    if span.camera_id is None:
        return [format_time(span.start), format_time(span.end)]
    return [f"{datetime.fromtimestamp(time, UTC):%FT%TZ}" for time in (span.start, span.end)]
