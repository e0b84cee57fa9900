import numpy as np

from facecone.arrays import FaceSet
from facecone.enrollment.subject_selection import (
    Observation,
    find_weak_matches,
    select_known_person,
)
from facecone.faces import Face, load_card

CARD = load_card("sface")
KNOWN_FACES = FaceSet(np.eye(3, 8, dtype=np.float32), np.ones(3, np.float32))


def make_observation(file_index, *cosines):
    """Return an observation whose embedding has these cosine similarities to the first axes."""
    vector = np.zeros(8, np.float32)
    vector[: len(cosines)], vector[-1] = cosines, np.sqrt(1 - np.square(cosines).sum())
    face = Face(vector, 1.0, b"", np.zeros((5, 2)), np.zeros(4), 0.0)
    return Observation(file_index, [face], 1.0)


WEAK_MATCH, STRONG_MATCH = make_observation(1, *[0.3] * 3), make_observation(2, *[0.5] * 3)


def test_select_known_person_rejects_match_to_only_one_of_several_faces():
    observations = [make_observation(0, 0.5), WEAK_MATCH, STRONG_MATCH]
    assert select_known_person(observations, KNOWN_FACES, CARD) == [WEAK_MATCH, STRONG_MATCH]


def test_find_weak_matches_reports_files_with_low_similarity():
    assert find_weak_matches([WEAK_MATCH, STRONG_MATCH], KNOWN_FACES, CARD) == [1]
    dissimilar_pair = [make_observation(0, 1.0), make_observation(1, 0.3)]
    assert find_weak_matches(dissimilar_pair, None, CARD) == [0, 1]
