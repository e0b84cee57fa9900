"""Reads a labeled dataset from a directory with one subdirectory per person."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from facecone.arrays import FaceSet
from facecone.cpus import count_cpus
from facecone.enrollment.subject import find_subject
from facecone.errors import InvalidInputError
from facecone.faces import Model
from facecone.media import open_media
from facecone.media.directories import is_non_media_file, list_entries, walk_files

LAYOUT = "person/set/frames or person/clip"
_ACQUISITION_ERROR_CODES = {"no_face", "poor_face", "several_people", "ambiguous_subject"}


@dataclass(frozen=True)
class LabeledDataset:
    """Face sets whose people are known."""

    sets: list[tuple[str, FaceSet]] = field(default_factory=list)
    """Pairs of (person's name, face set), ordered by file name."""
    skipped: list[str] = field(default_factory=list)
    """One message, with the cause, for each file or set that was skipped or is corrupt."""
    missed_names: list[str] = field(default_factory=list)
    """The person's name for each readable set that has no usable face (a failure to acquire)."""


def read_footage(
    model: Model, folder: Path, progress: Callable[[int, int], None] = lambda done, total: None
) -> LabeledDataset:
    """Embed each entry of each person's directory as one set.

    An entry is a directory of frames, a clip or a photo. A person's first set is processed as an
    enrollment, and the others as probes.

    Args:
        model: The detector and embedder.
        folder: The dataset's root directory.
        progress: Receives the completed and total numbers of sets.

    Raises:
        InvalidInputError: `no_files`, if no set has a usable face.
    """
    sources = list(list_sources(folder))
    first_paths = dict(reversed(sources))
    dataset = LabeledDataset()
    executor = ThreadPoolExecutor(count_cpus())
    try:
        futures = [
            (name, executor.submit(_read_set, model, path, path == first_paths[name]))
            for name, path in sources
        ]
        for done_count, (name, future) in enumerate(futures, 1):
            faces, skipped, is_missed = future.result()
            dataset.sets.extend([(name, faces)] if faces else [])
            dataset.missed_names.extend([name] if is_missed else [])
            dataset.skipped.extend(skipped)
            progress(done_count, len(futures))
    finally:
        executor.shutdown(cancel_futures=True)
    if not dataset.sets:
        cause = f": {dataset.skipped[0]}" if dataset.skipped else ""
        raise InvalidInputError("no_files", f"{folder} has no usable media as {LAYOUT}{cause}")
    return dataset


def list_sources(directory: Path) -> Iterator[tuple[str, Path]]:
    """Yield (name, path of a set). As in `enroll`, a top-level file is a person's only set."""
    for entry in list_entries(directory):
        name, paths = (entry.name, list_entries(entry)) if entry.is_dir() else (entry.stem, [entry])
        for path in sorted(paths, key=_make_natural_sort_key):
            yield unicodedata.normalize("NFC", name).strip(), path


def list_decodable_files(path: Path, skipped: list[str]) -> list[Path]:
    """Return a set's media files in natural order, and append a message per corrupt file."""
    files = (file for file in walk_files(path) if _is_decodable(file, skipped))
    return sorted(files, key=_make_natural_sort_key)


def _make_natural_sort_key(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]


def _read_set(
    model: Model, path: Path, is_enrollment: bool
) -> tuple[FaceSet | None, list[str], bool]:
    """Return the set's faces, the messages about its files, and whether it counts as a miss."""
    skipped: list[str] = []
    try:
        files = list_decodable_files(path, skipped)
        if not files:
            return None, skipped, False
        named_files = [(str(file), file) for file in files]
        subject = find_subject(model, named_files, is_enrollment=is_enrollment)
    except InvalidInputError as error:
        is_missed = error.code in _ACQUISITION_ERROR_CODES
        outcome = "has no usable face" if is_missed else "was skipped"
        return None, [*skipped, f"{path} {outcome}: {error.detail}"], is_missed
    skipped += [*(rejection.detail for rejection in subject.rejected), *subject.warnings]
    return subject.build_face_set(), skipped, False


def _is_decodable(file: Path, skipped: list[str]) -> bool:
    """Open the file, and append any error to `skipped`, so one bad file cannot fail a set."""
    try:
        with open_media(file, str(file)):
            return True
    except InvalidInputError as error:
        if not is_non_media_file(file, error):
            skipped.append(error.detail)
        return False
