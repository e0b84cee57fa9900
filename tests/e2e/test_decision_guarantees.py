"""Guarantees of the default decision rule, tested through the API."""

import cv2
import numpy as np
import pytest

from facecone.arrays import normalize_l2
from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    parse_problem,
)
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def make_uploads(*images):
    return [("files", (f"{i}.jpg", encode_jpeg(image))) for i, image in enumerate(images)]


def blur_image(image, sigma):
    return cv2.GaussianBlur(image, (0, 0), sigma)


@pytest.mark.parametrize("rerank", ["epcc", "forest"])
@pytest.mark.parametrize("seed", range(3))
def test_reranker_recovers_rare_pose_that_similarity_misranks(api, rerank, seed):
    rng = np.random.default_rng(seed)

    def sample_embeddings(center, count):
        return normalize_l2(center + 0.3 * rng.normal(size=(count, 128)))

    profile, frontal, bob_offset, glare = rng.normal(size=(4, 128))
    ada = np.vstack([sample_embeddings(profile, 6), sample_embeddings(frontal, 10)])
    bob = sample_embeddings(0.6 * profile + 0.5 * bob_offset + 0.6 * glare, 8)
    distractors = {f"other {i}": sample_embeddings(rng.normal(size=128), 4) for i in range(20)}
    api.import_people(Ada=ada, Bob=bob, **distractors)
    track = sample_embeddings(profile, 8)

    def get_top_name(glare_weight, reranker):
        match = api.identify_vectors(track + glare_weight * glare, rerank=reranker)
        assert match["rerank"] == reranker
        return match["candidates"][0]["person"]["name"]

    assert get_top_name(0, "none") == "Ada"
    weights = np.arange(0, 0.1, 0.0005)
    misranking_weight = next(weight for weight in weights if get_top_name(weight, "none") == "Bob")
    assert get_top_name(misranking_weight, rerank) == "Ada"


def test_identify_rejects_impostor_track_with_one_matching_frame(api):
    api.enroll("Ada", 1)
    match = assert_success(api.post("identify", files=make_photo_uploads(1, 1)))
    assert get_person_name(match) == "Ada"
    track = make_photo_uploads(2, 6, 7, 8, 9) + make_photo_uploads(1, 1)
    assert get_person_name(assert_success(api.post("identify", files=track))) is None


@pytest.mark.parametrize(
    "make_outlier",
    [
        lambda number: blur_image(load_orl_face(1, number), 5),
        lambda number: load_orl_face(number + 10, 1),
    ],
)
def test_identify_tolerates_three_outlier_frames(api, make_outlier):
    api.enroll("Ada", 1)
    track = make_uploads(*map(make_outlier, (6, 7, 8))) + make_photo_uploads(1, 6, 7, 8, 9, 10)
    assert get_person_name(assert_success(api.post("identify", files=track))) == "Ada"


def make_texture(seed):
    noise = np.random.default_rng(seed).normal(size=(160, 160, 3))
    return cv2.normalize(blur_image(noise, 1 + seed), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


@pytest.mark.parametrize(
    "make_frame",
    [
        make_texture,
        lambda number: blur_image(load_orl_face(1, number), 6),
        lambda number: blur_image(load_orl_face(2, number), 6),
    ],
)
def test_identify_reports_blur_and_texture_as_unclear_or_no_face(api, make_frame):
    api.enroll("Ada", 1)
    response = api.post("identify", files=make_uploads(*map(make_frame, (1, 2, 3, 4))))
    if response.is_success:
        assert response.json()["status"] == "unclear"
    else:
        assert parse_problem(response) == (422, "no_face")


def test_identify_score_ignores_duplicate_frames(api):
    api.enroll("Ada", 1)
    frame = blur_image(load_orl_face(1, 6), 3)
    single_match, repeated_match = (
        assert_success(api.post("identify", files=make_uploads(*[frame] * count)))
        for count in (1, 12)
    )
    assert repeated_match["score"] == pytest.approx(single_match["score"], abs=1e-5)
    assert repeated_match["faces_used"] == 1


def test_scan_assigns_name_to_one_track_per_frame(api, tmp_path):
    assert_success(api.post("people", data={"name": "Ada"}, files=make_photo_uploads(1, 1)))

    def scan_photo(*numbers):
        path = tmp_path / "photo.jpg"
        path.write_bytes(
            encode_jpeg(compose_scene(*(load_orl_face(1, number) for number in numbers)))
        )
        return sorted((track["status"], track["reason"]) for track in api.scan(path)["tracks"])

    assert scan_photo(1) == scan_photo(9) == [("known", "match")]
    assert scan_photo(1, 9) == [("known", "match"), ("unclear", "shared_frame")]
