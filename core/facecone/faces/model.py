"""A face model: a detector and an embedder, loaded from a model card."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image, Vector
from facecone.errors import InvalidInputError
from facecone.faces import quality
from facecone.faces.alignment import align_face
from facecone.faces.detectors import Detector, pyramid
from facecone.faces.detectors.yunet import YuNetDetector
from facecone.faces.embedders import Embedder
from facecone.faces.embedders.arcface import ArcFaceEmbedder
from facecone.faces.face import Detection, Face
from facecone.faces.geometry import extract_roi, make_square_box
from facecone.faces.model_card import DetectorFile, ModelCard, WeightsFile, is_built_in, load_card
from facecone.faces.weights import fetch_weights
from facecone.inference.factory import create_session, resolve_device
from facecone.inference.session import Device, InferenceSession, Precision, Shape
lazy from facecone.faces.collapse_check import check_embeddings_separate
lazy from facecone.faces.detectors.haar import HaarDetector
lazy from facecone.faces.detectors.scrfd import ScrfdDetector
lazy from facecone.faces.embedders.lbp import LbpEmbedder

MAX_CROP_SIZE = 176
"""The size in pixels to which a larger stored crop is downscaled."""
CROP_SCALE = 1.8
"""A stored crop's size, as a multiple of the face size."""
type DeferredFace = Callable[[], Face]
"""Embeds a face when it is called. It retains the face's crops, but not the source image."""
type SessionLoader = Callable[[Path, Shape], InferenceSession]


@dataclass(frozen=True, eq=False)
class Model:
    """Detects, rates and embeds faces. It is thread-safe, and each call uses one core."""

    card: ModelCard
    detector: Detector
    embedder: Embedder
    tracking_embedder: Embedder | None = None
    """The embedder of the card's `tracking_model`."""

    def get_tracking_model(self) -> Model:
        """Return this model with the embedder and thresholds of its `tracking_model`, if any."""
        if self.card.tracking_card and self.tracking_embedder:
            return Model(self.card.tracking_card, self.detector, self.tracking_embedder)
        return self

    def detect_faces(self, image: Image) -> list[Detection]:
        """Detect faces at the image's own scale, best first."""
        return self.detector(image)

    def detect_in_photo(self, image: Image) -> list[Detection]:
        """Detect faces at several scales, in anything from a thumbnail or tight crop to a crowd."""
        return pyramid.detect_all_faces(self.detector, image)

    def estimate_quality(self, image: Image, detection: Detection) -> float:
        """Return the face's quality in [0, 1], without embedding it."""
        return quality.estimate_quality(image, detection)

    def embed_face(
        self,
        image: Image,
        detection: Detection,
        time: float = 0.0,
        *,
        mirror: bool = False,
        is_enrollment: bool = False,
    ) -> Face:
        """Align, embed and crop the face that `detection` locates in `image`.

        Args:
            time: The frame's timestamp, in seconds.
            mirror: Average the embedding with that of the flipped face, at twice the cost.
            is_enrollment: The same, with the flipped face at the card's `distant_side` resolution.
        """
        return self.defer_face(image, detection, time, mirror=mirror, is_enrollment=is_enrollment)()

    def defer_face(
        self,
        image: Image,
        detection: Detection,
        time: float = 0.0,
        *,
        mirror: bool = False,
        is_enrollment: bool = False,
    ) -> DeferredFace:
        """Do all of `embed_face` but the inference, which a call of the result does."""
        aligned_face = align_face(image, detection.landmarks, self.embedder.side)
        crop_size = max(CROP_SCALE * detection.size, 1)
        crop_box = make_square_box(detection.center, crop_size)
        crop = extract_roi(image, min(1, MAX_CROP_SIZE / crop_size), crop_box)
        height, width = image.shape[:2]
        create_face = partial(
            Face,
            quality=self.estimate_quality(image, detection),
            crop=_encode_crop(crop.image),
            landmarks=crop.from_source(detection.landmarks),
            box=detection.box.clip(0, [width, height] * 2).astype(np.float32),
            time=time,
            confidence=detection.confidence,
        )
        return lambda: create_face(self._embed_aligned(aligned_face, mirror, is_enrollment))

    def _embed_aligned(self, aligned_face: Image, mirror: bool, is_enrollment: bool) -> Vector:
        # Flipping changes LBP histograms, whereas a network's embedding is nearly invariant to it.
        if not ((mirror or is_enrollment) and self.card.embedder):
            return cast(Vector, self.embedder(aligned_face[None])[0])
        copy, weight = aligned_face, 1 / 2
        if is_enrollment and (distant_side := self.card.embedder.distant_side):
            # A higher weight would make different people's embeddings too similar.
            copy, weight = _reduce_resolution(aligned_face, distant_side), 1 / 3
        embedding, flipped_embedding = self.embedder(np.stack([aligned_face, copy[:, ::-1]]))
        return cast(Vector, (1 - weight) * embedding + weight * flipped_embedding)

    def embed_crop(self, face: Face) -> Face:
        """Embed `face` again from its crop, with landmarks that this model's detector produced."""
        aligned_face = align_face(_decode_crop(face.crop), face.landmarks, self.embedder.side)
        return replace(face, embedding=self.embedder(aligned_face[None])[0])

    def reembed_face(
        self, face: Face, *, mirror: bool = False, is_enrollment: bool = False
    ) -> Face:
        """Embed `face` again from its crop, which any model may have produced.

        Raises:
            InvalidInputError: `no_face`, if the crop is undecodable or the face is not detected.
        """
        crop = _decode_crop(face.crop)
        # Another detector's landmarks are too inaccurate for alignment, but they locate the face.
        center = face.landmarks.mean(axis=0)
        matches = [match for match in self.detect_in_photo(crop) if match.contains(center)]
        if not matches:
            detail = f"The model {self.card.name} detects no face in the stored crop"
            raise InvalidInputError("no_face", detail)
        nearest = min(matches, key=lambda match: float(np.linalg.norm(match.center - center)))
        new_face = self.embed_face(crop, nearest, mirror=mirror, is_enrollment=is_enrollment)
        face = replace(face, landmarks=nearest.landmarks)
        return replace(face, embedding=new_face.embedding, quality=new_face.quality)


def load_model(
    name: str = "sface",
    folder: Path | None = None,
    precision: Precision = "auto",
    *,
    accept_non_commercial: bool = False,
    device: Device | None = None,
) -> Model:
    """Load a model and verify its weights.

    Args:
        name: A built-in model, such as `sface`, or the name of a card `NAME.toml` in `folder`.
        folder: The model directory. Without one, the weights are downloaded and cached.
        precision: The inference precision.
        accept_non_commercial: Accept the license of weights that forbid commercial use.
        device: `auto`, `cpu`, `cuda`, `gpu` or `npu`. By default FACECONE_DEVICE, or else `auto`.

    Raises:
        NotFoundError: `unknown_model`, if there is no such card.
        InvalidInputError: `bad_card`, if the card is invalid, does not match its networks, or
            gives collapsed embeddings; `bad_device`, if there is no such device name.
        UnavailableError: `model_unavailable`, if a weights file is missing or corrupt;
            `license_not_accepted`, if the weights require `accept_non_commercial`;
            `device_unavailable`, if the device is absent.
    """
    card = load_card(name, folder)
    card.check_license(accept_non_commercial)
    load_session = partial(create_session, precision=precision, device=resolve_device(device))
    # Callers parallelize across calls, and OpenCV's thread pool would compete with them.
    cv2.setNumThreads(1)
    if card.embedder is None:
        return Model(card, HaarDetector(), LbpEmbedder())
    embedder = _load_embedder(card, folder, load_session)
    tracking_card = card.tracking_card
    tracking_embedder = (
        _load_embedder(tracking_card, folder, load_session) if tracking_card else None
    )
    detector = _load_detector(card.detector, folder, load_session)
    return Model(card, detector, embedder, tracking_embedder)


def list_weights_files(card: ModelCard) -> list[WeightsFile]:
    """Return the files of the detector and the embedders; `classic` has none."""
    tracking_embedder = card.tracking_card and card.tracking_card.embedder
    files = card.detector, card.embedder, tracking_embedder
    return [file for file in files if file] if card.embedder else []


def _load_detector(
    weights: DetectorFile, directory: Path | None, load_session: SessionLoader
) -> Detector:
    path = fetch_weights(weights, directory)
    if weights.architecture == "scrfd":
        return ScrfdDetector(load_session(path, (3, -1, -1)))
    return YuNetDetector(load_session(path, (-1, -1, 3)))


def _load_embedder(
    card: ModelCard, directory: Path | None, load_session: SessionLoader
) -> Embedder:
    assert card.embedder is not None
    path, side = fetch_weights(card.embedder, directory), card.embedder.side
    session = load_session(path, (3, side, side))
    embedder = ArcFaceEmbedder(session, card.embedder)
    if is_built_in(card.name, directory):  # its SHA-256 pins the weights that the card describes
        return embedder
    if (embedding_dim := embedder(np.zeros((1, side, side, 3), np.uint8)).size) != card.width:
        detail = f"{card.name}.toml has width = {card.width}, but {path} gives {embedding_dim}"
        raise InvalidInputError("bad_card", detail)
    check_embeddings_separate(session, card.embedder, card.name)
    return embedder


def _reduce_resolution(image: Image, size: int) -> Image:
    """Downscale `image` to `size` x `size` pixels, and upscale it again."""
    downscaled_image = cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)
    return cast(Image, cv2.resize(downscaled_image, image.shape[:2]))


def _encode_crop(crop: Image) -> bytes:
    # A small crop cannot afford to lose detail, and high quality costs it few bytes.
    jpeg_quality = 95 if max(crop.shape) <= MAX_CROP_SIZE * 2 // 3 else 88
    return cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1].tobytes()


def _decode_crop(crop: bytes) -> Image:
    image = cv2.imdecode(np.frombuffer(crop, np.uint8), cv2.IMREAD_COLOR) if crop else None
    if image is None:
        raise InvalidInputError("no_face", "The stored crop is not an image")
    return cast(Image, image)
