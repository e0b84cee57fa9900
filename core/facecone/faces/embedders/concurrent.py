"""Spreads a batch of faces over two cores, to lower the latency of one request."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from facecone.arrays import Image, Matrix
from facecone.faces.embedders import Embedder


class ConcurrentEmbedder:
    """An `Embedder` that gives half of each batch to `embedder` in a second thread."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self.side = embedder, embedder.side

    def __call__(self, aligned_faces: Image) -> Matrix:
        if len(aligned_faces) < 2:
            return self._embedder(aligned_faces)
        first_half, second_half = np.array_split(aligned_faces, 2)
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(self._embedder, second_half)
            return np.concatenate([self._embedder(first_half), future.result()])
