"""Detects a custom embedder whose embeddings collapse, as they do with a wrong input scaling.

The inputs are drawn faces. A working embedder gives two of them a cosine similarity near 0.5, and
a face and its darker copy one near 1. With a wrong scaling, the two similarities are about equal.
"""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from facecone.arrays import Image, normalize_l2
from facecone.errors import InvalidInputError
from facecone.faces.alignment import ALIGNMENT_LANDMARKS
from facecone.faces.embedders.arcface import ArcFaceEmbedder
from facecone.faces.model_card import EmbedderFile
from facecone.inference.session import InferenceSession

MIN_SEPARATION = 0.25
"""Of mated minus non-mated similarity. SFace and MobileFaceNet have over 0.4 with a scaling that
works, and under 0.15 with one that does not."""
MAX_IMPOSTOR_SIMILARITY = 0.95
"""Above this, an embedder is rejected even if no common scaling separates the faces."""
COMMON_SCALINGS = (127.5, 127.5), (0, 1), (0, 255), (127.5, 1)
"""Pairs of `mean` and `deviation`."""
_FACE_COUNT, _MATED_COUNT = 8, 4
_DRAWING_SIZE = 112


def check_embeddings_separate(session: InferenceSession, config: EmbedderFile, name: str) -> None:
    """Embed 12 drawn faces with the embedder of the card `name`, and compare the embeddings.

    Raises:
        InvalidInputError: `bad_card`, with the `mean` and `deviation` that work, if any do.
    """
    rng = np.random.default_rng(0)
    size = config.side, config.side
    drawings = [cv2.resize(_draw_aligned_face(rng), size) for _ in range(_FACE_COUNT)]
    faces = np.array(drawings, np.uint8)
    separation, impostor_similarity = _measure_separation(ArcFaceEmbedder(session, config), faces)
    if separation >= MIN_SEPARATION:
        return
    detail = (
        f"The embeddings of {name}.toml collapse: different test faces have a cosine similarity "
        f"of {impostor_similarity:.2f}, so anybody could get any name. Check embedder.mean = "
        f"{config.mean:g}, embedder.deviation = {config.deviation:g} and embedder.channels = "
        f'"{config.channels}" against the preprocessing that the network was trained with'
    )
    for mean, deviation in COMMON_SCALINGS:
        rescaled_config = config.model_copy(update={"mean": mean, "deviation": deviation})
        separation, _ = _measure_separation(ArcFaceEmbedder(session, rescaled_config), faces)
        if separation >= MIN_SEPARATION:
            advice = f"mean = {mean:g} and deviation = {deviation:g} separate the test faces"
            raise InvalidInputError("bad_card", f"{detail}; {advice}")
    if not impostor_similarity <= MAX_IMPOSTOR_SIMILARITY:  # or NaN
        raise InvalidInputError("bad_card", detail)


def _measure_separation(embedder: ArcFaceEmbedder, faces: Image) -> tuple[float, float]:
    """Return the mean mated minus the mean non-mated cosine similarity, and the latter."""
    darker_faces = (0.6 * faces[:_MATED_COUNT] + 10).astype(np.uint8)
    embeddings, darker_embeddings = (normalize_l2(embedder(part)) for part in (faces, darker_faces))
    mated = float(np.vecdot(embeddings[:_MATED_COUNT], darker_embeddings).mean())
    non_mated = float((embeddings @ embeddings.T)[np.triu_indices(len(faces), 1)].mean())
    return mated - non_mated, non_mated


def _draw_aligned_face(rng: np.random.Generator) -> Image:
    """Draw a face with random proportions, colors and shading on `ALIGNMENT_LANDMARKS`."""
    size = _DRAWING_SIZE, _DRAWING_SIZE
    image = np.full((*size, 3), rng.uniform(30, 220, 3))

    def draw_ellipse(center: Sequence[float], radii: Sequence[float], color: np.ndarray) -> None:
        pixel_center, pixel_radii = np.rint([center, radii]).astype(int).tolist()
        cv2.ellipse(image, pixel_center, pixel_radii, 0, 0, 360, color.tolist(), -1)

    *eyes, (nose_x, nose_y), (_, mouth_y), _ = (ALIGNMENT_LANDMARKS * _DRAWING_SIZE).tolist()
    skin, hair = rng.uniform(0.5, 1.1) * np.array([150, 175, 225]), np.full(3, rng.uniform(10, 70))
    draw_ellipse((nose_x, 45), rng.uniform((42, 45), (52, 55)).tolist(), hair)
    draw_ellipse((nose_x, 64), rng.uniform((34, 44), (44, 52)).tolist(), skin)
    brow_offset, brow_height, eye_width, eye_height, nose_width = rng.uniform(
        (6, 1, 6, 2, 3), (13, 4, 10, 5, 8)
    ).tolist()
    for (x, y), sign in zip(eyes, (-1, 1), strict=True):
        draw_ellipse((x, y), (eye_width + 3, eye_height + 3), 0.7 * skin)
        draw_ellipse((x, y - brow_offset), (eye_width + 3, brow_height), hair)
        draw_ellipse((x, y), (eye_width, eye_height), np.full(3, 205.0))
        draw_ellipse((x, y), (3, eye_height), hair / 2)
        draw_ellipse((nose_x + sign * nose_width, nose_y + 4), (3, 2), 0.5 * skin)
    draw_ellipse((nose_x, mouth_y), rng.uniform((11, 2), (19, 6)).tolist(), skin * (0.5, 0.42, 0.7))
    shading = sum(
        cv2.resize(rng.normal(0, deviation, (cells, cells)), size, interpolation=cv2.INTER_CUBIC)
        for cells, deviation in ((8, 25), (20, 20))
    )
    shaded_image = cv2.GaussianBlur(image, (0, 0), 1) + np.atleast_3d(shading)
    return cast(Image, shaded_image.clip(0, 255).astype(np.uint8))
