"""Builds templates: the quantized embeddings that represent a person in the index."""

from collections.abc import Sequence

import numpy as np

from facecone.arrays import FaceSet, Matrix, normalize_l2
from facecone.search.normalization import EmbeddingNormalizer
from facecone.search.pooling import WeightedEmbeddings, compute_row_slices
from facecone.search.quantization import ProductQuantizer

TEMPLATE_FORMAT = 3
"""Increment it whenever the same faces and calibration would give other templates or decisions."""
MAX_PROTOTYPES = 4
COVERAGE_SIMILARITY = 0.65
"""A face with at least this cosine similarity to a row of its template needs no prototype."""


def encode_templates(
    people: Sequence[FaceSet], normalize: EmbeddingNormalizer, quantizer: ProductQuantizer
) -> list[bytes]:
    """Return one template per person: the encoded mean embedding, then any prototypes."""
    if not people:
        return []
    faces = normalize(*people)
    templates = [
        faces.embeddings[rows] if len(person) == 1 else _fit_prototypes(faces[rows])
        for person, rows in zip(people, compute_row_slices(people), strict=True)
    ]
    records = quantizer.encode_embeddings(np.concatenate(templates))
    return [records[rows].tobytes() for rows in compute_row_slices(templates)]


def _fit_prototypes(faces: WeightedEmbeddings) -> Matrix:
    """Start from the mean, and add prototypes by farthest-point seeding and one k-means step."""
    faces = faces.remove_duplicates()
    embeddings, prototypes = faces.embeddings, faces.mean[None]
    for _ in range(MAX_PROTOTYPES):
        coverage = (embeddings @ prototypes.T).max(axis=1)
        if coverage.min() >= COVERAGE_SIMILARITY:
            break
        is_member = embeddings @ embeddings[coverage.argmin()] >= coverage
        prototypes = np.vstack([prototypes, normalize_l2((faces.weights * is_member) @ embeddings)])
    return prototypes
