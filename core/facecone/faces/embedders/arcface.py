"""ArcFace-style embedding networks, such as SFace."""

import numpy as np

from facecone.arrays import Image, Matrix
from facecone.faces.model_card import EmbedderFile
from facecone.inference.session import InferenceSession


class ArcFaceEmbedder:
    """An `Embedder` for a `session` that takes samples of shape (3, side, side)."""

    def __init__(self, session: InferenceSession, config: EmbedderFile) -> None:
        self._session, self._config, self.side = session, config, config.side

    def __call__(self, aligned_faces: Image) -> Matrix:
        pixels = aligned_faces[..., ::-1] if self._config.channels == "RGB" else aligned_faces
        batch = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)
        batch -= self._config.mean
        batch /= self._config.deviation
        return self._session.run(batch)[0].astype(np.float32).reshape(len(batch), -1)
