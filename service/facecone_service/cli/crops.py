"""Writes stored face crops to a directory, so that they can be reviewed without a server."""

from collections.abc import Iterable
from pathlib import Path

from facecone.atomic_write import replace_atomically
from facecone.errors import ConflictError
from facecone_service.cli import output
from facecone_service.db.gallery_store import GalleryRecord
from facecone_service.services.container import Services


def write_crops(
    services: Services, gallery: GalleryRecord, directory: Path, faces: Iterable[tuple[str, str]]
) -> None:
    """Write `{prefix}-face-{id}.jpg` for each pair of a prefix and a face id.

    Raises:
        ConflictError: `file_exists`, if a file of that name has other content.
    """
    directory.mkdir(parents=True, exist_ok=True)
    crop_count = 0
    for prefix, face_id in faces:
        path = directory / f"{prefix}-face-{face_id}.jpg"
        jpeg = services.people.get_crop(gallery, int(face_id))
        if not path.exists(follow_symlinks=False):
            with replace_atomically(path) as temporary_path:
                temporary_path.write_bytes(jpeg)
        elif not path.is_file() or path.read_bytes() != jpeg:
            raise ConflictError("file_exists", f"{path} exists: choose another --crops directory")
        crop_count += 1
    output.print_errors(f"Wrote {output.format_count(crop_count, 'face crop')} to {directory}")
