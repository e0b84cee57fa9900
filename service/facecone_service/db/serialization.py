"""Converts arrays and faces to and from rows. Arrays are stored as little-endian bytes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Column, bindparam, select

from facecone.arrays import FaceSet, Vector
from facecone.faces import Face
from facecone_service.db.tables import faces
from facecone_service.db.unit_of_work import Record, UnitOfWork


def encode_floats(values: ArrayLike) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def decode_floats(data: bytes) -> Vector:
    return np.frombuffer(data, "<f4")


def encode_boxes(boxes: ArrayLike) -> bytes:
    return np.asarray(boxes, "<f8").tobytes()


def decode_boxes(data: bytes) -> NDArray[np.float64]:
    """Return an array of shape (n_boxes, 5): time, x0, y0, x1, y1."""
    return np.frombuffer(data, "<f8").reshape(-1, 5)


def encode_face(face: Face, source_hash: str | None) -> dict[str, Any]:
    return {
        "embedding": encode_floats(face.embedding),
        "quality": float(face.quality),
        "time": float(face.time),
        "box": encode_floats(face.box),
        "landmarks": encode_floats(face.landmarks),
        "source_hash": source_hash,
        "crop": face.crop,
    }


def decode_face(row: Record) -> Face:
    return Face(
        embedding=decode_floats(row.embedding or b""),
        quality=row.quality,
        crop=row.crop,
        landmarks=decode_floats(row.landmarks).reshape(5, 2),
        box=decode_floats(row.box),
        time=row.time,
    )


class _FaceSetReader:
    """Reads a `FaceSet` for each owner, a person or a track, that has an embedded face."""

    def __init__(self, owner: Column[int]) -> None:
        self._query = (
            select(owner, faces.c.embedding, faces.c.quality)
            .where(owner.in_(bindparam("owners", expanding=True)), faces.c.embedding.is_not(None))
            .order_by(owner, faces.c.id)
        )

    def __call__(self, uow: UnitOfWork, owner_ids: Iterable[int]) -> dict[int, FaceSet]:
        rows = uow.execute(self._query, {"owners": list(map(int, owner_ids))}).all()
        if not rows:
            return {}
        owners, embeddings, qualities = zip(*rows, strict=True)
        vectors = decode_floats(b"".join(embeddings)).reshape(len(rows), -1)
        quality = np.array(qualities, np.float32)
        ends = {owner: end for end, owner in enumerate(owners, 1)}
        return {
            owner: FaceSet(vectors[start:end], quality[start:end])
            for (owner, end), start in zip(ends.items(), [0, *ends.values()], strict=False)
        }


read_person_faces = _FaceSetReader(faces.c.person_id)
read_track_faces = _FaceSetReader(faces.c.track_id)


def group_rows(rows: Iterable[Record], column: str) -> defaultdict[Any, list[Record]]:
    """Group `rows` by their value in `column`, preserving their order."""
    groups: defaultdict[Any, list[Record]] = defaultdict(list)
    for row in rows:
        groups[getattr(row, column)].append(row)
    return groups
