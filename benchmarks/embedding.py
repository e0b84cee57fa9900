"""Embeds the protocols' images, and caches the embeddings on disk."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import protocols
from benchmarks.cache import get_cache_path
from benchmarks.protocols import ImageProtocol, PersonImages
from facecone.arrays import FaceSet, Image
from facecone.faces import Face, Model, load_model
from facecone.faces.photo_search import MIRROR_QUALITY_THRESHOLD
from facecone.media import open_media
from facecone.tracking import track

type LabeledFaces = tuple[str, Sequence[Face]]


@dataclass(frozen=True)
class EmbeddedProtocol:
    """A protocol's embeddings. People and tracks without a detected face are omitted."""

    people: dict[str, FaceSet]
    tracks: list[tuple[str, FaceSet]]


def embed_protocol(protocol: ImageProtocol, model_name: str = "sface") -> EmbeddedProtocol:
    """As in the service, enrolled faces and low-quality probes are averaged with their mirror."""
    people = _embed_images(protocol.people, model_name, is_enrollment=True)
    tracks = _embed_images(protocol.tracks, model_name, is_enrollment=False)
    return EmbeddedProtocol(
        dict(_load_or_compute(f"{protocol.title}-people", model_name, people)),
        _load_or_compute(f"{protocol.title}-tracks", model_name, tracks),
    )


def embed_small_faces(data_directory: Path) -> EmbeddedProtocol:
    return embed_protocol(protocols.build_small_faces_protocol(data_directory))


def embed_unaugmented_people(data_directory: Path) -> dict[str, FaceSet]:
    """Return the small-faces gallery without the low-resolution copies that enrollment adds."""
    people = protocols.build_small_faces_protocol(data_directory).people
    faces = _embed_images(people, "sface", is_enrollment=False)
    return dict(_load_or_compute("small-faces-plain", "sface", faces))


def embed_single_camera(
    data_directory: Path, dataset: str, model_name: str = "sface"
) -> EmbeddedProtocol:
    return embed_protocol(
        protocols.build_single_camera_protocol(data_directory, dataset), model_name
    )


def embed_photos_to_video(data_directory: Path) -> EmbeddedProtocol:
    """All of `lfw` is enrolled, and every track in `ytc` is labeled with its clip's name."""

    def track_clips() -> Iterator[LabeledFaces]:
        for clip in sorted((data_directory / "ytc").iterdir()):
            with open_media(clip) as media:
                for face_track in track(get_model("sface"), media):
                    yield clip.stem, face_track.faces

    people = embed_protocol(protocols.build_lfw_gallery_protocol(data_directory)).people
    return EmbeddedProtocol(people, _load_or_compute("ytc", "sface", track_clips()))


@cache
def get_model(model_name: str) -> Model:
    model_directory = os.environ.get("FACECONE_MODEL_DIR")
    directory = Path(model_directory) if model_directory else None
    return load_model(model_name, directory, accept_non_commercial=True)


def _embed_images(
    people: list[PersonImages], model_name: str, is_enrollment: bool
) -> Iterator[LabeledFaces]:
    model = get_model(model_name)
    for person in people:
        faces = (_embed_central_face(model, image, is_enrollment) for image in person.read_images())
        yield person.name, [face for face in faces if face]


def _embed_central_face(model: Model, image: Image, is_enrollment: bool) -> Face | None:
    center = np.array(image.shape[1::-1]) / 2
    detections = [
        detection
        for detection in model.detect_in_photo(image)
        if (abs(detection.center - center) < center / 2).all()
    ]
    if not detections:
        return None
    subject = min(
        detections, key=lambda detection: np.linalg.norm(detection.center - center) / detection.size
    )
    mirror = model.estimate_quality(image, subject) < MIRROR_QUALITY_THRESHOLD
    return model.embed_face(image, subject, mirror=mirror, is_enrollment=is_enrollment)


def _load_or_compute(
    title: str, model_name: str, labeled_faces: Iterable[LabeledFaces]
) -> list[tuple[str, FaceSet]]:
    """Return the cached face sets. `labeled_faces` is iterated only on a cache miss."""
    fingerprint = get_model(model_name).card.embedding_fingerprint
    path = get_cache_path(f"{title}-{model_name}-{fingerprint}.npz")
    if not path.exists():
        _save_faces(path, [(name, faces) for name, faces in labeled_faces if faces])
    with np.load(path) as arrays:
        boundaries = arrays["counts"].cumsum()[:-1]
        vectors, qualities = (np.split(arrays[key], boundaries) for key in ("vectors", "quality"))
        face_sets = map(FaceSet, vectors, qualities, strict=True)
        return list(zip(arrays["names"].tolist(), face_sets, strict=False))


def _save_faces(path: Path, labeled_faces: list[LabeledFaces]) -> None:
    all_faces = [*faces for _, faces in labeled_faces]
    partial_path = path.with_suffix(f".{os.getpid()}.npz")
    np.savez(
        partial_path,
        names=[name for name, _ in labeled_faces],
        counts=np.array([len(faces) for _, faces in labeled_faces], int),
        vectors=np.array([face.embedding for face in all_faces], np.float32),
        quality=np.array([face.quality for face in all_faces], np.float32),
    )
    partial_path.replace(path)
