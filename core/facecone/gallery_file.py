"""The file of a saved `Gallery`: gzip-compressed JSON Lines, with a header and then each person."""

import gzip
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from facecone.atomic_write import replace_atomically
from facecone.errors import InvalidInputError
from facecone.faces import Face

FORMAT_VERSION = 1
_SIGNATURE = b"facecone gallery "
"""The first line is this and the version."""
_DECODING_ERRORS = (
    *(gzip.BadGzipFile, zlib.error, EOFError),
    *(ValueError, TypeError, LookupError, OverflowError),
)


class GalleryHeader(BaseModel):
    model: str
    fingerprint: str
    """The model's `embedding_fingerprint`."""
    width: int = Field(gt=0)
    false_name_rate: float
    person_count: int


@dataclass(frozen=True)
class EnrolledPerson:
    id: int
    name: str
    faces: list[Face]


def write_gallery(path: Path, header: GalleryHeader, people: Sequence[EnrolledPerson]) -> None:
    """Replace `path` atomically with a file that only its owner can read."""
    with replace_atomically(path) as temporary_path:
        temporary_path.touch(0o600)
        with gzip.open(temporary_path, "wb", compresslevel=1) as file:
            file.write(b"%b%d\n" % (_SIGNATURE, FORMAT_VERSION))
            file.write(f"{header.model_dump_json()}\n".encode())
            for person in people:
                fields = vars(person) | {"faces": list(map(_encode_face, person.faces))}
                file.write(f"{json.dumps(fields)}\n".encode())


def read_gallery(path: Path) -> tuple[GalleryHeader, list[EnrolledPerson]]:
    """Read the whole file, whose checksum gzip verifies. Raises `bad_gallery_file`."""
    problem = "is not a saved facecone gallery"
    try:
        with gzip.open(path) as file:
            if file.read(len(_SIGNATURE)) != _SIGNATURE:
                raise ValueError("wrong signature")
            problem = "is damaged or truncated"
            if (version := int(file.readline(10))) != FORMAT_VERSION:
                problem = f"has the format version {version}: upgrade facecone to read it"
                raise ValueError("unknown version")
            header = GalleryHeader.model_validate_json(file.readline())
            people = [_decode_person(json.loads(line), header.width) for line in file]
        ids, names = {person.id for person in people}, {person.name for person in people}
        if not len(people) == len(ids) == len(names) == header.person_count:
            raise ValueError("missing or repeated people")
    except _DECODING_ERRORS as error:
        raise InvalidInputError("bad_gallery_file", f"{path} {problem}") from error
    except OSError as error:
        detail = f"{path} cannot be read: {error.strerror}"
        raise InvalidInputError("bad_gallery_file", detail) from error
    return header, people


def _encode_face(face: Face) -> dict[str, object]:
    return {
        "embedding": face.embedding.tolist(),
        "quality": float(face.quality),
        "crop": b64encode(face.crop).decode(),
        "landmarks": face.landmarks.tolist(),
        "box": face.box.tolist(),
        "time": float(face.time),
    }


def _decode_person(fields: dict[str, Any], width: int) -> EnrolledPerson:
    faces = [
        Face(
            embedding=np.array(face["embedding"], np.float32).reshape(width),
            quality=float(face["quality"]),
            crop=b64decode(face["crop"]),
            landmarks=np.array(face["landmarks"], np.float32).reshape(5, 2),
            box=np.array(face["box"], np.float32).reshape(4),
            time=float(face["time"]),
        )
        for face in fields["faces"]
    ]
    if not faces:
        raise ValueError("a person has no face")
    return EnrolledPerson(int(fields["id"]), fields["name"], faces)
