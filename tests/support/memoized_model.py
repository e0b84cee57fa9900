"""Saves repeated inference, which is most of the suite's CPU time."""

import hashlib
from dataclasses import replace

import numpy as np


class MemoizedEmbedder:
    """Runs `embedder` once for each distinct face, as most tests use the same few photos."""

    def __init__(self, embedder):
        self.side, self._embedder, self._embeddings = embedder.side, embedder, {}

    def __call__(self, aligned_faces):
        keys = [hashlib.sha256(face.tobytes()).digest() for face in aligned_faces]
        for key, face in zip(keys, aligned_faces, strict=True):
            if key not in self._embeddings:
                self._embeddings[key] = self._embedder(face[None])[0]
        return np.stack([self._embeddings[key] for key in keys])


def memoize_model(model):
    return replace(model, embedder=MemoizedEmbedder(model.embedder))
