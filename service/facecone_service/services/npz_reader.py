"""Reads import items from an .npz file. Its arrays are extracted to disk, and read in batches."""

import math
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from facecone.errors import InvalidInputError
from facecone_service.db.unit_of_work import BATCH_SIZE
from facecone_service.services.import_batches import ImportItem, argsort_by_person, make_person_key

_TEXT_SPEC = (1, "USiu", "one text or integer for each row")
_VECTOR_SPEC = (2, "fiu", "rows of numbers")
_ARRAY_SPECS = {"names": _TEXT_SPEC, "vectors": _VECTOR_SPEC, "external_ids": _TEXT_SPEC}
"""Each array's number of dimensions, its allowed dtype kinds, and their description."""
type RowIndices = NDArray[np.intp]


class _DiskArray:
    def __init__(self, file: IO[bytes]) -> None:
        is_version_1 = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
        self.shape, self._is_fortran_order, self.dtype = read_header(file)
        self._file, self._offset = file, file.tell()
        byte_count = math.prod(self.shape) * self.dtype.itemsize
        if not self.dtype.hasobject and file.seek(0, 2) < self._offset + byte_count:
            raise EOFError("an array is truncated")

    def read_rows(self, indices: RowIndices) -> NDArray[Any]:
        """Map the file for each call, so that the pages that were read do not stay resident."""
        order: Any = "F" if self._is_fortran_order else "C"
        memory_map = np.memmap(self._file, self.dtype, "r", self._offset, self.shape, order)
        return np.asarray(memory_map[indices])

    def read_texts(self, indices: RowIndices) -> list[str]:
        values = self.read_rows(indices).tolist()
        if self.dtype.kind == "S":  # invalid UTF-8 is rejected later, with its row number
            return [value.decode(errors="surrogateescape") for value in values]
        return list(map(str, values))


class NpzReader:
    def __init__(self, path: Path, arrays: dict[str, _DiskArray]) -> None:
        self._path = path
        self._names, self._vectors = arrays["names"], arrays["vectors"]
        self._external_ids = arrays.get("external_ids")

    def read_items(
        self, embedding_dim: int, on_progress: Callable[[int, int], None]
    ) -> Iterator[ImportItem]:
        """Yield an item for each row, with each person's rows adjacent."""
        row_count, width = self._vectors.shape
        if width != embedding_dim:
            detail = f"{self._path}: vectors have width {width}; the model's have {embedding_dim}"
            raise InvalidInputError("wrong_width", detail)
        all_labels = (*self._read_labels(rows) for rows in _split_batches(np.arange(row_count)))
        order = argsort_by_person(make_person_key(*label) for label in all_labels)
        for batch_index, rows in enumerate(_split_batches(order)):
            on_progress(batch_index * BATCH_SIZE, row_count)
            columns = rows.tolist(), self._read_labels(rows), self._vectors.read_rows(rows)
            for row, (name, external_id), vector in zip(*columns, strict=True):
                yield ImportItem(row, name, vector[None], external_id)

    def _read_labels(self, rows: RowIndices) -> Iterator[tuple[str, str]]:
        ids = self._external_ids.read_texts(rows) if self._external_ids else [""] * len(rows)
        return zip(self._names.read_texts(rows), ids, strict=True)


@contextmanager
def open_npz(path: Path) -> Iterator[NpzReader]:
    """Extract and validate the whole file. Raises `bad_import` before anything is imported."""
    if not path.is_file():
        raise InvalidInputError("no_such_file", f"There is no file {path}")
    with ExitStack() as stack:
        arrays = {}
        try:
            archive = stack.enter_context(ZipFile(path))
            for member in archive.namelist():
                # Ids under a misspelled name would be ignored, and namesakes would be merged.
                if (name := member.removesuffix(".npy")) not in _ARRAY_SPECS:
                    detail = f"{path}: the array {name!r} is none of {', '.join(_ARRAY_SPECS)}"
                    raise InvalidInputError("bad_import", detail)
                extracted_file = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(archive.open(member), extracted_file)
                extracted_file.seek(0)
                arrays[name] = _DiskArray(extracted_file)
        except (BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
            detail = f"{path} is not a whole .npz file: {error}"
            raise InvalidInputError("bad_import", detail) from error
        if message := next(_find_format_errors(arrays), None):
            raise InvalidInputError("bad_import", f"{path}: {message}")
        yield NpzReader(path, arrays)


def _find_format_errors(arrays: dict[str, _DiskArray]) -> Iterator[str]:
    yield from (f"there is no array {name}" for name in ("names", "vectors") if name not in arrays)
    for name, array in arrays.items():
        ndim, kinds, description = _ARRAY_SPECS[name]
        if array.dtype.hasobject:
            yield f"{name} is pickled, which is never read: save it with .astype(str)"
        if len(array.shape) != ndim or array.dtype.kind not in kinds:
            yield f"{name} must be {description}, not {array.dtype} of shape {array.shape}"
    for name, array in arrays.items():
        if array.shape[0] != arrays["names"].shape[0]:
            yield f"there are {arrays['names'].shape[0]} names but {array.shape[0]} {name}"


def _split_batches(rows: RowIndices) -> Iterator[RowIndices]:
    return (rows[start : start + BATCH_SIZE] for start in range(0, len(rows), BATCH_SIZE))
