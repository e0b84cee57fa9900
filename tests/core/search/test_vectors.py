import numpy as np
import pytest

from facecone.arrays import normalize_l2
from facecone.errors import InvalidInputError
from facecone.search import parse_vectors
from tests.support.synthetic_gallery import make_gallery, make_probe


@pytest.mark.parametrize(
    ("vectors", "code"),
    [
        ([], "bad_vector"),
        ([[]], "bad_vector"),
        ([1, 2], "bad_vector"),
        ([[1, 2], [3]], "bad_vector"),
        ([[1, 2], [0, 0]], "bad_vector"),
        ([[1, float("nan")]], "bad_vector"),
        ([[1, float("inf")]], "bad_vector"),
        ([[1, 10**400]], "bad_vector"),
        ([["a", "b"]], "bad_vector"),
        ([[1, 2, 3]], "wrong_width"),
    ],
)
def test_parse_vectors_rejects_invalid_input_with_code(vectors, code):
    with pytest.raises(InvalidInputError) as raised:
        parse_vectors(vectors, 2)
    assert raised.value.code == code


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-300, 1e-11, 1e11, 1e30, 1e300])
def test_parse_vectors_preserves_score_at_extreme_magnitudes(scale):
    gallery = make_gallery(1100)
    vectors = normalize_l2(make_probe(3).vectors).astype(np.float64)
    expected_score = gallery.identify(parse_vectors(vectors, 128)).score
    scaled = parse_vectors(vectors * scale, 128)
    assert gallery.identify(scaled).score == pytest.approx(expected_score)
