import numpy as np
import pytest

from facecone.arrays import FaceSet
from facecone.errors import InvalidInputError, NotFoundError
from facecone.search import Calibration, parse_vectors
from tests.support.synthetic_gallery import concatenate_faces, make_faces, make_gallery, make_probe


@pytest.fixture(scope="module")
def gallery():
    return make_gallery(1100)


@pytest.mark.parametrize(
    ("size", "person", "status", "reason", "rerank"),
    [
        (0, 0, "unknown", "empty_gallery", "none"),
        (1, 0, "known", "match", "none"),
        (1, 99, "unknown", "no_match", "none"),
        (50, 7, "known", "match", "epcc"),
        (50, 99, "unknown", "no_match", "epcc"),
    ],
)
@pytest.mark.parametrize("frame_count", [1, 6])
def test_identify_returns_expected_status_reason_and_reranker(
    size, person, status, reason, rerank, frame_count
):
    decision = make_gallery(size).identify(make_probe(person, frame_count))
    assert (decision.status, decision.reason, decision.rerank) == (status, reason, rerank)
    assert decision.person == (person if status == "known" else None)
    assert len(decision.candidates) == min(size, 5)
    assert (decision.score is None) == (size == 0)


@pytest.mark.parametrize("rerank", ["epcc", "forest", "none"])
@pytest.mark.parametrize("person", [3, 5000])
def test_identify_with_larger_top_only_extends_candidates(gallery, rerank, person):
    top_1, top_60 = (
        gallery.identify(make_probe(person), rerank=rerank, top=top) for top in (1, 60)
    )
    assert vars(top_1) == vars(top_60) | {"candidates": top_60.candidates[:1]}
    scores = [candidate.score for candidate in top_60.candidates]
    assert scores == sorted(scores, reverse=True)
    assert len({candidate.person for candidate in top_60.candidates}) == 60


def test_identify_with_reranker_never_increases_scores(gallery):
    base_scores, reranked_scores = (
        {
            (impostor, candidate.person): candidate.score
            for impostor in range(5000, 5020)
            for candidate in gallery.identify(make_probe(impostor), **options).candidates
        }
        for options in ({"rerank": "none", "top": 8}, {"top": 8})
    )
    assert reranked_scores != base_scores
    assert all(reranked_scores[pair] <= base_scores[pair] for pair in base_scores)


@pytest.mark.parametrize("frame_count", [1, 4])
def test_identify_is_invariant_to_duplicate_frames(gallery, frame_count):
    probe = make_probe(3, frame_count)
    for frame in probe.vectors:
        with_duplicates = concatenate_faces(parse_vectors([frame] * 100, 128), probe)
        assert gallery.identify(with_duplicates) == gallery.identify(probe)


@pytest.mark.parametrize("frame_count", [1, 2, 3, 8])
@pytest.mark.parametrize("copy_count", [1, 50])
def test_identify_rejects_impostor_probe_with_one_matching_frame(gallery, frame_count, copy_count):
    probe = concatenate_faces(*[make_faces(3)] * copy_count, make_probe(5000, frame_count))
    assert gallery.identify(probe).person is None


@pytest.mark.parametrize(
    "outliers", [make_probe(5000, 3, noise=99), make_probe(4, 3)], ids=["noise", "other_person"]
)
def test_identify_matches_probe_with_three_outlier_frames(gallery, outliers):
    assert gallery.identify(concatenate_faces(outliers, make_probe(3, 4))).person == 3


@pytest.mark.parametrize("person", [3, 5000])
def test_identify_returns_weak_evidence_for_zero_quality_faces(gallery, person):
    decision = gallery.identify(FaceSet(make_probe(person).vectors, np.zeros(6, np.float32)))
    assert (decision.status, decision.reason) == ("unclear", "weak_evidence")


def test_identify_returns_unclear_for_impostor_with_many_poor_faces(gallery):
    vectors = make_probe(5000, 12).vectors
    poor, good = (gallery.identify(FaceSet(vectors, np.full(12, q, "f4"))) for q in (0.15, 1))
    assert (poor.status, poor.reason, good.status) == ("unclear", "weak_evidence", "unknown")


def test_identify_reduces_score_of_low_quality_probe(gallery):
    scores = [
        gallery.identify(FaceSet(make_faces(3).vectors, np.float32([q]))).score for q in (0.1, 1)
    ]
    assert scores[0] < scores[1] == pytest.approx(1)


def test_identify_returns_close_candidates_for_duplicate_person():
    decision = make_gallery(3).enroll_people({9: make_faces(1)}).identify(make_probe(1), top=1)
    assert (decision.status, decision.reason) == ("unclear", "close_candidates")


def test_identify_returns_close_candidates_for_gallery_of_identical_faces():
    gallery = make_gallery(0).enroll_people({n: make_faces(1) for n in range(1100)})
    assert gallery.identify(make_faces(1)).reason == "close_candidates"


def test_threshold_increases_with_face_count_gallery_size_and_lower_fpir():
    def compute_threshold(enrolled_count=2, probe_count=2, **options):
        gallery = make_gallery(0).enroll_people({1: make_faces(1, enrolled_count)})
        return gallery.identify(make_probe(1, probe_count), **options).threshold

    assert compute_threshold() < compute_threshold(enrolled_count=20)
    assert compute_threshold() < compute_threshold(probe_count=20)
    assert compute_threshold() < compute_threshold(false_name_rate=0.0001)
    by_size = [
        Calibration.create_generic(128).compute_threshold(0.003, 10**n, 0.8) for n in (0, 6, 7)
    ]
    assert by_size[0] < by_size[1] < by_size[2]


def test_identify_applies_excluded_ids_to_one_search_only(gallery):
    assert gallery.identify(make_probe(3), excluded_ids={3, 10**9}).status == "unknown"
    assert gallery.identify(make_probe(3)).person == 3


def test_identify_omits_person_missing_from_fetch():
    gallery = make_gallery(20)
    del gallery.people[3]
    candidates = gallery.identify(make_probe(3), top=20).candidates
    assert 3 not in [candidate.person for candidate in candidates]


def test_verify_matches_against_one_person_only(gallery):
    assert gallery.searcher.verify(make_probe(3), 3).person == 3
    assert gallery.searcher.verify(make_probe(3), 4).status == "unknown"
    with pytest.raises(NotFoundError):
        gallery.searcher.verify(make_probe(3), 5000)


@pytest.mark.parametrize("rate", [0, 1, float("nan")])
def test_identify_rejects_fpir_outside_open_unit_interval(gallery, rate):
    with pytest.raises(InvalidInputError, match="false_name_rate"):
        gallery.identify(make_probe(3), false_name_rate=rate)
