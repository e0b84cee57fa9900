import json

import pytest

from tests.support.api_client import (
    assert_success,
    get_person_name,
    make_photo_uploads,
    parse_problem,
)
from tests.support.samples import load_orl_face


@pytest.mark.parametrize("model", ["sface", "classic"])
def test_identify_names_enrolled_people_and_rejects_impostor(start_api, model):
    api = start_api(model=model)
    api.enroll("Ada", 2)
    api.enroll("Bo", 6)
    assert [get_person_name(api.identify(person)) for person in (2, 6, 7)] == ["Ada", "Bo", None]
    assert api.identify(2)["model"] == model


def test_identify_decision_is_independent_of_top(api):
    for person in (1, 2, 3):
        api.enroll(f"P{person}", person)
    top_1, top_3 = api.identify(2, top=1), api.identify(2, top=3)
    assert len(top_3["candidates"]) == 3
    assert top_1 == top_3 | {"candidates": top_3["candidates"][:1]}


def test_verify_compares_with_requested_person_only(api):
    ada, bo = api.enroll("Ada", 1), api.enroll("Bo", 2)

    def verify_person(person_id):
        files = make_photo_uploads(1, 6, 7, 8)
        return api.post("verify", data={"person_id": person_id}, files=files)

    assert get_person_name(assert_success(verify_person(ada["id"]))) == "Ada"
    mismatch = assert_success(verify_person(bo["id"]))
    assert (mismatch["person"], len(mismatch["candidates"])) == (None, 1)
    assert parse_problem(verify_person("nobody")) == (404, "unknown_person")


def test_identify_vectors_names_enrolled_person(api, sface):
    api.enroll("Ada", 1)
    images = [load_orl_face(1, number) for number in (6, 7, 8)]
    vectors = [
        sface.embed_face(image, sface.detect_in_photo(image)[0]).embedding for image in images
    ]
    assert get_person_name(api.identify_vectors(vectors)) == "Ada"


@pytest.mark.parametrize(
    ("body", "expected_problem"),
    [
        ({"vectors": []}, (422, "bad_vector")),
        ({"vectors": [[1.0] * 127]}, (422, "wrong_width")),
        ({"vectors": [[float("nan")] * 128]}, (422, "bad_vector")),
        ({"vectors": [[1.0] * 128], "model": "classic"}, (409, "wrong_model")),
        ({"vectors": [[1.0]] * 2001}, (422, "bad_request")),
    ],
)
def test_identify_vectors_rejects_invalid_body(api, body, expected_problem):
    headers = {"content-type": "application/json"}
    response = api.post("identify/vectors", content=json.dumps(body), headers=headers)
    assert parse_problem(response) == expected_problem


def test_identify_vectors_accepts_byte_order_mark_and_rejects_malformed_json(api):
    headers, text = {"content-type": "application/json"}, json.dumps({"vectors": [[0.5] * 128]})
    response = api.post("identify/vectors", content=text.encode("utf-8-sig"), headers=headers)
    assert assert_success(response) == api.identify_vectors([[0.5] * 128])
    response = api.post("identify/vectors", content=text[:-1], headers=headers)
    assert parse_problem(response) == (422, "bad_request")


def test_identify_error_names_invalid_file(api):
    response = api.post("identify", files={"files": ("notes.jpg", b"hello")})
    assert parse_problem(response) == (422, "not_media")
    assert "notes.jpg" in response.json()["detail"]
