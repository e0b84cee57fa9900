"""Generates the input files of `benchmarks.interfaces`."""

import shutil
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.protocols import list_people, read_image

ENROLLED_PERSON_COUNT = 400
IMPORTED_PERSON_COUNT = 2000


@dataclass(frozen=True)
class Workload:
    people_directory: Path
    """Has a subdirectory of photos for each person."""
    new_portraits: list[Path]
    """Small photos, each of another person who is not in `people_directory`."""
    new_phone_photos: list[Path]
    """The same at 12 MP, of yet other people."""
    crop: Path
    phone_photo: Path
    distant_phone_photo: Path
    frames: dict[str, Path]
    clips: dict[str, Path]
    vectors_file: Path

    @property
    def probes(self) -> dict[str, Path]:
        return {
            "small crop": self.crop,
            "12 MP portrait": self.phone_photo,
            "12 MP, distant face": self.distant_phone_photo,
        }

    @property
    def photos_by_person(self) -> dict[str, list[Path]]:
        return dict(list_people(self.people_directory))


def prepare_workload(data_directory: Path, output_directory: Path) -> Workload:
    people_directory, vectors_file = output_directory / "people", output_directory / "people.npz"
    person_directories = sorted(filter(Path.is_dir, (data_directory / "lfw").iterdir()))
    for person in person_directories[:ENROLLED_PERSON_COUNT]:
        (people_directory / person.name).mkdir(parents=True)
        for photo in person.iterdir():
            shutil.copyfile(photo, people_directory / person.name / photo.name)
    face = read_image(min(person_directories[0].iterdir()))
    new_photos = (min(person.iterdir()) for person in person_directories[ENROLLED_PERSON_COUNT:])
    names = [f"Imported {index}" for index in range(IMPORTED_PERSON_COUNT)]
    vectors = np.random.default_rng(0).normal(size=(IMPORTED_PERSON_COUNT, 128))
    np.savez(vectors_file, names=names, vectors=vectors)

    def save_jpeg(filename: str, image: np.ndarray) -> Path:
        cv2.imwrite(str(output_directory / filename), image, [cv2.IMWRITE_JPEG_QUALITY, 92])
        return output_directory / filename

    return Workload(
        people_directory=people_directory,
        new_portraits=list(islice(new_photos, 15)),
        new_phone_photos=[
            save_jpeg(path.name, _render_scene(read_image(path), 4032, 3024, 2000))
            for path in islice(new_photos, 3)
        ],
        crop=save_jpeg("crop.jpg", cv2.resize(face[45:205, 45:205], (112, 112))),
        phone_photo=save_jpeg("phone.jpg", _render_scene(face, 4032, 3024, 2000)),
        distant_phone_photo=save_jpeg("distant.jpg", _render_scene(face, 4032, 3024, 600)),
        frames={
            "360p": save_jpeg("360.jpg", _render_scene(face, 640, 360, 250)),
            "1080p": save_jpeg("1080.jpg", _render_scene(face, 1920, 1080, 500)),
        },
        clips={
            "small clip": data_directory / "ytc" / "Bill_Clinton.avi",
            "1080p street": data_directory / "clips" / "street_1080p.mp4",
        },
        vectors_file=vectors_file,
    )


def _render_scene(face: np.ndarray, width: int, height: int, face_size: int) -> np.ndarray:
    """Center `face` on a multi-scale texture, and add sensor noise."""
    rng = np.random.default_rng(0)
    scene = np.full((height, width, 3), 120, np.float32)
    for cell_size, contrast in ((200, 30), (30, 12), (6, 8)):
        texture = rng.standard_normal((height // cell_size, width // cell_size, 3), np.float32)
        scene += contrast * cv2.resize(texture, (width, height))
    top, left = (height - face_size) // 2, (width - face_size) // 2
    scene[top : top + face_size, left : left + face_size] = cv2.resize(face, (face_size, face_size))
    scene += 4 * rng.standard_normal((height, width, 1), np.float32)
    return scene.clip(0, 255).astype(np.uint8)
