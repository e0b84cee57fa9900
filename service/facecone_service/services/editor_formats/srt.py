"""Writes SubRip subtitles, which name the people who are visible."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from facecone_service.schemas.appearances import Appearance
from facecone_service.services.export_formats import MIN_CUE_MS, format_timestamp

_MARKUP = re.compile(r"[<>{}\\]|&(?=#?\w+;)")
"""Tags, override codes and entities. SubRip cannot escape them, so they become full-width forms."""
_FULL_WIDTH_OFFSET = ord("＜") - ord("<")


def format_srt(appearances: Sequence[Appearance]) -> str:
    """`appearances` must belong to one scan. Cues never overlap, as an editor's track requires."""
    cues = []
    for number, (start_ms, end_ms, names) in enumerate(_split_into_cues(appearances), 1):
        timing = f"{format_timestamp(start_ms)} --> {format_timestamp(end_ms)}".replace(".", ",")
        text = _MARKUP.sub(lambda match: chr(ord(match[0]) + _FULL_WIDTH_OFFSET), ", ".join(names))
        cues.append(f"{number}\n{timing}\n{text}\n\n")
    return "".join(cues)


def _split_into_cues(appearances: Sequence[Appearance]) -> Iterator[tuple[int, int, list[str]]]:
    """Yield (start_ms, end_ms, names) for each interval between two arrivals or departures."""
    changes: dict[int, Counter[tuple[str, str]]] = defaultdict(Counter)
    for appearance in appearances:
        start_ms, end_ms = round(appearance.start * 1000), round(appearance.end * 1000)
        people = [(person.name, person.id) for person in appearance.people]
        changes[start_ms].update(people)
        changes[end_ms if end_ms > start_ms else start_ms + MIN_CUE_MS].subtract(people)
    visible_people = Counter[tuple[str, str]]()
    for start_ms, end_ms in pairwise(sorted(changes)):
        visible_people += changes[start_ms]
        if visible_people:
            yield start_ms, end_ms, [name for name, _ in sorted(visible_people)]
