"""Embedders, which map aligned faces to vectors."""

from typing import Protocol

from facecone.arrays import Image, Matrix


class Embedder(Protocol):
    """Maps BGR faces of shape (n_faces, side, side, 3) to shape (n_faces, embedding_dim)."""

    side: int

    def __call__(self, aligned_faces: Image) -> Matrix: ...
