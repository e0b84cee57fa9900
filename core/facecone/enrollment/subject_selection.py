"""Separates the observations of the subject from those of bystanders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy.cluster.hierarchy import fcluster, linkage

from facecone.arrays import FaceSet, Matrix, Vector, normalize_l2
from facecone.faces import Face, ModelCard, make_face_set

type Mask = NDArray[np.bool_]

DOMINANCE_RATIO = 2.0
"""A dominant face is at least this many times as prominent as any other face in its frames."""
POOR_FACE_MARGIN = 0.6
"""How much lower the cosine similarity of one person's faces is at quality 0 than at quality 1."""


@dataclass(frozen=True, eq=False)
class Observation:
    """One person in one file: a face in a photo, or a track in a clip (times in seconds)."""

    file_index: int
    faces: list[Face]
    prominence: float
    start: float = 0.0
    end: float = 0.0
    face_index: int | None = None
    """The face's index in its photo, by descending size. None in a clip."""
    stream_index: int = 0
    """The index of the clip's video stream."""

    def filter_faces(self, predicate: Callable[[Face], bool]) -> Self:
        return replace(self, faces=list(filter(predicate, self.faces)))


def compute_prominence(box: Vector, size: Sequence[int]) -> float:
    """Return the fraction of an image (width, height) that `box` fills, discounted off-center."""
    start, end = (box.reshape(2, 2) / np.array(size)).clip(0, 1)
    offset = np.linalg.norm((start + end) / 2 - 0.5)
    # A large face at the center indicates a portrait of that person.
    is_portrait = offset < 0.1 and (end - start).min() > 0.25
    return float((end - start).prod() * (1 + is_portrait) / (1 + (offset / 0.35) ** 4)) + 1e-9


def select_main_person(
    observations: Sequence[Observation], card: ModelCard, *, tolerate_poor_faces: bool
) -> list[Observation]:
    """Cluster `observations` by person, and return the subject's; empty if no subject is clear.

    Args:
        tolerate_poor_faces: Whether low-quality faces may be one person at a lower similarity.
    """
    if len(observations) == 1:
        return list(observations)
    file_indexes = np.array([observation.file_index for observation in observations])
    prominences = np.array([observation.prominence for observation in observations])
    cooccurs = _compute_cooccurrence(observations)
    is_dominant = _find_dominant(observations, cooccurs)

    # The user's choice of files is evidence that their dominant faces are of one person.
    both_dominant = np.outer(is_dominant, is_dominant)
    in_different_files = file_indexes[:, None] != file_indexes
    similarities = _compute_pairwise_similarities(observations)
    similarities += (both_dominant & in_different_files) * (card.same_person - card.other_person)
    if tolerate_poor_faces:
        quality = np.array([max(face.quality for face in item.faces) for item in observations])
        similarities += both_dominant * POOR_FACE_MARGIN * (1 - np.minimum.outer(quality, quality))
    person_masks = _cluster_people(similarities, cooccurs, card.same_person)

    prominence_fractions = prominences / np.bincount(file_indexes, prominences)[file_indexes]
    durations = np.array([observation.end - observation.start for observation in observations])
    scores = [
        _SubjectScore(
            file_count=len(set(file_indexes[mask])),
            dominated_file_count=len(set(file_indexes[mask & is_dominant])),
            prominence=float(prominence_fractions[mask].sum()),
            duration=float(durations[mask].sum()),
        )
        for mask in person_masks
    ]
    for mask, score in zip(person_masks, scores, strict=True):
        if all(score.outranks(other) for other in scores if other is not score):
            return list(compress(observations, mask))
    return []


def select_known_person(
    observations: Sequence[Observation], known_faces: FaceSet, card: ModelCard
) -> list[Observation]:
    """Return the observations that match `known_faces`, even if they are not prominent."""
    cooccurs = _compute_cooccurrence(observations)
    is_dominant = _find_dominant(observations, cooccurs)
    similarities = _compute_similarities_to(known_faces, observations)
    is_match = similarities >= np.where(is_dominant, card.other_person, card.same_person)
    is_best_in_frame = similarities > (cooccurs * similarities).max(axis=1)
    return list(compress(observations, is_match & is_best_in_frame))


def is_clearly_one_person(observations: Sequence[Observation], card: ModelCard) -> bool:
    """Return whether no two share a frame, and each matches the others by a wide margin."""
    if len(observations) < 2 or _compute_cooccurrence(observations).any():
        return False
    min_similarity = card.same_person + (card.same_person - card.other_person)
    return bool(_compute_similarities_to_others(observations).min() >= min_similarity)


def find_weak_matches(
    selected: Sequence[Observation], known_faces: FaceSet | None, card: ModelCard
) -> list[int]:
    """Return the indexes of the files whose `selected` observations only barely match."""
    if known_faces is not None:
        similarities = _compute_similarities_to(known_faces, selected)
    elif len(selected) > 1:
        similarities = _compute_similarities_to_others(selected)
    else:
        return []
    is_weak = similarities < (card.same_person + card.other_person) / 2
    return sorted({observation.file_index for observation in compress(selected, is_weak)})


@dataclass(frozen=True)
class _SubjectScore:
    """The evidence that one person is the subject."""

    file_count: int
    dominated_file_count: int
    prominence: float
    """The person's fraction of each file's total prominence, summed over the files."""
    duration: float

    @property
    def votes(self) -> int:
        return 2 * self.file_count + self.dominated_file_count

    def outranks(self, other: Self) -> bool:
        if self.file_count > other.file_count and self.votes > other.votes:
            return True
        # A brief close-up is more prominent than a long wide shot, but need not show the subject.
        is_long_enough = DOMINANCE_RATIO * self.duration >= other.duration
        is_dominant = self.prominence >= DOMINANCE_RATIO * other.prominence
        return is_long_enough and is_dominant and self.votes >= other.votes


def _compute_cooccurrence(observations: Sequence[Observation]) -> Mask:
    """Return an (n, n) mask of the pairs that share a frame, and so are different people."""
    spans = [(item.file_index, item.stream_index, item.start, item.end) for item in observations]
    files, streams, starts, ends = np.array(spans).T
    cooccurs: Mask = (files[:, None] == files) & (starts[:, None] <= ends)
    cooccurs &= (streams[:, None] == streams) & (starts <= ends[:, None])
    np.fill_diagonal(cooccurs, False)
    return cooccurs


def _find_dominant(observations: Sequence[Observation], cooccurs: Mask) -> Mask:
    prominences = np.array([observation.prominence for observation in observations])
    return np.asarray(prominences >= DOMINANCE_RATIO * (cooccurs * prominences).max(axis=1))


def _compute_pairwise_similarities(observations: Sequence[Observation]) -> Matrix:
    """Return the (n, n) mean cosine similarities between the faces of each pair."""
    means = _compute_mean_embeddings(observations)
    return np.asarray(means @ means.T)


def _compute_similarities_to_others(observations: Sequence[Observation]) -> Vector:
    """Return each observation's mean cosine similarity to the others, which must exist."""
    off_diagonal = ~np.eye(len(observations), dtype=bool)
    return np.asarray(_compute_pairwise_similarities(observations).mean(axis=1, where=off_diagonal))


def _compute_similarities_to(known_faces: FaceSet, observations: Sequence[Observation]) -> Vector:
    """Return mean cosine similarities: the maximum over many faces admits too many impostors."""
    known_mean = normalize_l2(known_faces.vectors).mean(axis=0)
    return np.asarray(_compute_mean_embeddings(observations) @ known_mean)


def _compute_mean_embeddings(observations: Sequence[Observation]) -> Matrix:
    face_sets = (make_face_set(observation.faces) for observation in observations)
    return np.stack([normalize_l2(face_set.vectors).mean(axis=0) for face_set in face_sets])


def _cluster_people(similarities: Matrix, cannot_link: Mask, min_similarity: float) -> list[Mask]:
    """Return a mask for each person. With average linkage, one lookalike cannot join two people."""
    distances = np.where(cannot_link, 1e9, (1 - similarities).clip(min=0))
    distances = distances[np.triu_indices(len(distances), 1)]
    if distances.max() <= 1 - min_similarity:  # the usual case, which need not import SciPy
        return [np.ones(len(similarities), bool)]
    tree = linkage(distances, "average")
    labels = fcluster(tree, 1 - min_similarity, "distance")
    return [labels == label for label in np.unique(labels)]
