import base64
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from compreface import CompreFace
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from facecone.faces.detectors.yunet import YuNetDetector
from facecone_service import limits
from facecone_service.api.compreface import PATH_PREFIX, VERIFICATION_PATH_PREFIX
from facecone_service.api.compreface.recognition import convert_match
from facecone_service.schemas.access import NewKey
from facecone_service.schemas.matches import Match
from facecone_service.schemas.people import PersonName
from facecone_service.services.subjects import SubjectService
from tests.support.api_client import assert_success, get_person_name, parse_problem, write_clip
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face

DOUBLE_TAKE_QUERY = "face_plugins=undefined&det_prob_threshold=0.8"
SCOPES = ["identify", "enroll", "admin"]


@pytest.fixture
def api(start_api):
    api = start_api(compreface=True)
    api.http.headers["x-api-key"] = "anything"
    return api


def encode_photo(person, number):
    return encode_jpeg(compose_scene(load_orl_face(person, number)))


def post_image(api, path, image, **options):
    return api.post(f"{PATH_PREFIX}/{path}", files={"file": ("photo.jpg", image)}, **options)


def add_face(api, name, person, number=1):
    response = post_image(api, "faces", encode_photo(person, number), params={"subject": name})
    return assert_success(response)["image_id"]


def recognize_names(api, image, query=DOUBLE_TAKE_QUERY):
    result = assert_success(post_image(api, f"recognize?{query}", image))["result"]
    return [[match["subject"] for match in face["subjects"]] for face in result]


def list_subjects(api):
    return assert_success(api.get(f"{PATH_PREFIX}/subjects"))["subjects"]


def parse_error(response):
    assert set(response.json()) == {"message", "code"}, response.text
    return response.status_code, response.json()["code"]


def create_key_header(api, scope, gallery=None):
    new_key = NewKey(name="test", scope=scope, gallery=gallery)
    return {"x-api-key": api.services.access.create_key(new_key).secret}


def check_sdk_detection_and_verification(client):
    large_face = cv2.resize(load_orl_face(2, 7), None, fx=1.4, fy=1.4)
    group_photo = encode_jpeg(compose_scene(load_orl_face(1, 7), large_face))
    detection = client.init_face_detection("secret")
    large, small = detection.detect(group_photo)["result"]
    assert small["box"]["x_min"] < 213 < small["box"]["x_max"] < large["box"]["x_min"]
    assert set(large) == {"box"}
    options = {"limit": 1, "face_plugins": "landmarks,calculator"}
    [face] = detection.detect(group_photo, options)["result"]
    assert face["box"] == large["box"]
    assert (np.shape(face["landmarks"]), len(face["embedding"])) == ((5, 2), 128)
    assert detection.detect(encode_jpeg(compose_scene()))["code"] == 28
    assert client.init_face_detection("wrong").detect(group_photo)["code"] == 10

    verification = client.init_face_verification("secret")
    [result] = verification.verify(encode_photo(1, 1), group_photo)["result"]
    assert result["source_image_face"]["box"]["x_min"] < 320
    impostor, genuine = result["face_matches"]
    assert genuine["box"] == small["box"]
    assert impostor["similarity"] < 0.4 < 0.9 <= genuine["similarity"]
    assert verification.verify(group_photo, encode_photo(1, 1))["code"] == 31


def test_photo_verification_accepts_base64_and_requires_both_photos(api):
    path = f"{VERIFICATION_PATH_PREFIX}/verify"
    photos = {"source_image": encode_photo(1, 1), "target_image": encode_photo(1, 7)}
    body = {name: base64.b64encode(photo).decode() for name, photo in photos.items()}
    assert assert_success(api.post(path, json=body)) == assert_success(api.post(path, files=photos))
    assert parse_error(api.post(path, files={"source_image": photos["source_image"]})) == (400, 34)


def test_official_sdk_adds_lists_recognizes_verifies_renames_and_deletes(start_server, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = start_server(FACECONE_COMPREFACE="true", FACECONE_API_KEY="secret")
    options = {"limit": 0, "prediction_count": 3, "det_prob_threshold": 0.8, "status": True}
    client = CompreFace("http://127.0.0.1", str(server.port), options)
    check_sdk_detection_and_verification(client)
    sdk = client.init_face_recognition("secret")
    faces, people = sdk.get_face_collection(), sdk.get_subjects()
    ada, band, li, zoe = "Ada Lovelace", "AC/DC", "李 小龙", "Зоя/Ζωή"

    assert people.add(ada) == {"subject": ada}
    enrolled = [(ada, 1, 1), (ada, 1, 3), (band, 2, 1), (li, 3, 1), ("again", 3, 2)]
    added = [faces.add(encode_photo(person, number), name) for name, person, number in enrolled]
    assert [example["subject"] for example in added] == [name for name, *_ in enrolled]
    assert faces.list()["faces"] == added
    assert people.add(ada)["code"] == 43

    [face] = sdk.recognize(encode_photo(1, 7))["result"]
    [best_match] = face["subjects"]
    assert best_match["subject"] == ada
    assert 0.6 < best_match["similarity"] <= 1
    assert face["box"]["x_min"] < 320 < face["box"]["x_max"]
    [genuine] = faces.verify(encode_photo(1, 7), added[0]["image_id"])["result"]
    [impostor] = faces.verify(encode_photo(2, 7), added[0]["image_id"])["result"]
    assert (genuine["subject"], impostor["subject"]) == (ada, None)
    assert impostor["similarity"] < 0.4 < 0.6 < genuine["similarity"]

    assert people.update(band, zoe) == people.update("again", li) == {"updated": True}
    assert people.update(li, li) == {"updated": False}
    assert people.update(band, "gone")["code"] == 42
    assert people.delete_all()["code"] == faces.delete_all("")["code"] == 33
    assert faces.delete_all(f"{ada} & Charles")["code"] == 26
    assert people.list() == {"subjects": [ada, zoe, li]}

    assert faces.delete(added[0]["image_id"]) == added[0]
    assert faces.delete(added[0]["image_id"])["code"] == 11
    assert faces.delete_all(li) == {"deleted": 2}
    assert faces.delete_all(li) == {"deleted": 0}
    assert people.delete(zoe) == {"subject": zoe}
    assert people.delete(zoe)["code"] == 42
    assert faces.list()["faces"] == [added[1]]
    assert faces.delete(added[1]["image_id"]) == added[1]
    assert people.list() == {"subjects": []}


def test_compreface_routes_are_disabled_by_default(start_api):
    api = start_api(api_key="root")
    path = f"{PATH_PREFIX}/subjects"
    assert parse_problem(api.get(path, headers={"x-api-key": "root"})) == (401, "no_key")
    response = api.get(path, headers={"Authorization": "Bearer root"})
    assert parse_problem(response) == (404, "not_found")


def test_recognize_lists_largest_face_first_and_no_subject_for_impostor(api):
    assert recognize_names(api, encode_photo(1, 7)) == [[]]
    api.enroll("Ada", 1)
    large_face = cv2.resize(load_orl_face(2, 7), None, fx=1.4, fy=1.4)
    group_photo = encode_jpeg(compose_scene(load_orl_face(1, 7), large_face))
    assert recognize_names(api, group_photo) == [[], ["Ada"]]
    assert recognize_names(api, group_photo, "&limit=&prediction_count=5") == [[], ["Ada"]]
    assert recognize_names(api, group_photo, "limit=1") == [[]]
    body = {"file": base64.b64encode(group_photo).decode()}
    assert len(assert_success(api.post(f"{PATH_PREFIX}/recognize", json=body))["result"]) == 2


def test_recognize_returns_no_subject_for_unclear_face(api):
    api.enroll("Ada", 1)
    api.enroll("Her twin", 1, allow_duplicate=True)
    match = assert_success(api.post("identify", files={"files": encode_photo(1, 7)}))
    assert match["reason"] == "close_candidates"
    assert recognize_names(api, encode_photo(1, 7), "prediction_count=5") == [[]]


def test_recognize_assigns_name_to_one_face_per_image(api):
    add_face(api, "Ada", 1)
    for number in (6, 10):
        assert recognize_names(api, encode_photo(1, number)) == [["Ada"]]
    group_photo = encode_jpeg(compose_scene(load_orl_face(1, 6), load_orl_face(1, 10)))
    assert sorted(recognize_names(api, group_photo)) == [[], ["Ada"]]


@pytest.mark.parametrize("score", [0, 0.3, 0.5, 0.7, 1])
def test_convert_match_exceeds_double_take_thresholds_only_for_known_person(score):
    def get_similarity(person):
        match = Match.model_construct(person=person, score=score, threshold=0.5)
        return convert_match(match)["similarity"]

    assert 0 <= get_similarity(None) < 0.4
    assert 0.6 < get_similarity(PersonName(id="1", name="Ada", external_id=None)) <= 1


def test_list_faces_paginates_and_omits_duplicate_upload(api):
    with ThreadPoolExecutor() as pool:
        ids = list(pool.map(lambda number: add_face(api, "Ada", 1, number), [1, 3, 7]))
    add_face(api, "Bo", 2)
    assert add_face(api, "Ada", 1, 3) == ids[1]
    assert assert_success(api.get(f"{PATH_PREFIX}/faces?subject=Ada&size=2&page=1")) == {
        "faces": [{"image_id": max(ids, key=int), "subject": "Ada"}],
        "page_number": 1,
        "page_size": 2,
        "total_pages": 2,
        "total_elements": 3,
    }


def test_subject_names_ignore_case_but_not_accents(api):
    add_face(api, "Zoë", 1)
    add_face(api, "ZOË", 1, 3)
    add_face(api, "Zoe", 2)
    assert list_subjects(api) == ["Zoe", "Zoë"]
    assert assert_success(api.get(f"{PATH_PREFIX}/faces?subject=zoë"))["total_elements"] == 2
    assert parse_error(api.post(f"{PATH_PREFIX}/subjects", json={"subject": "zoe"})) == (400, 43)
    response = api.request("PUT", f"{PATH_PREFIX}/subjects/zoe", json={"subject": "ZOE"})
    assert assert_success(response) == {"updated": True}
    assert list_subjects(api) == ["ZOE", "Zoë"]
    assert_success(api.request("PUT", f"{PATH_PREFIX}/subjects/zoe", json={"subject": "zoë"}))
    assert assert_success(api.delete(f"{PATH_PREFIX}/faces?subject=ZOË")) == {"deleted": 3}


def test_names_that_differ_only_in_case_require_exact_spelling(api):
    api.enroll("Ada", 1)
    api.enroll("ADA", 2)
    assert parse_error(api.delete(f"{PATH_PREFIX}/subjects/ada")) == (409, 0)
    assert_success(api.delete(f"{PATH_PREFIX}/subjects/ADA"))
    assert list_subjects(api) == ["Ada"]


def test_same_photo_is_added_to_second_subject_and_again_after_deletion(api):
    add_face(api, "Ada", 1, 3)
    image_id = add_face(api, "Ada", 1)
    add_face(api, "Bo", 1)
    assert_success(api.delete(f"{PATH_PREFIX}/faces/{image_id}"))
    add_face(api, "Ada", 1)
    faces = assert_success(api.get(f"{PATH_PREFIX}/faces"))["faces"]
    assert [face["subject"] for face in faces] == ["Ada", "Bo", "Ada"]


def test_det_prob_threshold_uses_compreface_scale_and_precedes_face_limit(api, monkeypatch):
    api.enroll("Ada", 1)
    assert recognize_names(api, encode_photo(1, 7), "det_prob_threshold=0.98") == [["Ada"]]
    detect_faces = YuNetDetector.__call__

    def lower_right_half_confidence(detector, image):
        return [
            replace(face, confidence=0.7) if face.center[0] > image.shape[1] / 2 else face
            for face in detect_faces(detector, image)
        ]

    monkeypatch.setattr(YuNetDetector, "__call__", lower_right_half_confidence)
    monkeypatch.setattr(limits, "MAX_COMPREFACE_FACES", 1)
    large_face = cv2.resize(load_orl_face(2, 7), None, fx=1.4, fy=1.4)
    photo = encode_jpeg(compose_scene(load_orl_face(1, 7), large_face))
    [face] = assert_success(post_image(api, f"recognize?{DOUBLE_TAKE_QUERY}", photo))["result"]
    assert (face["box"]["probability"], face["subjects"]) == (0.91, [])
    assert recognize_names(api, photo, "det_prob_threshold=0.92") == [["Ada"]]


def test_detect_faces_false_treats_whole_photo_as_one_face(api):
    api.enroll("Ada", 1)
    crop, path = load_orl_face(1, 7), "recognize?detect_faces=false&det_prob_threshold=1"
    height, width = crop.shape[:2]
    expected_box = {"probability": 1, "x_min": 0, "y_min": 0, "x_max": width, "y_max": height}
    [face] = assert_success(post_image(api, path, encode_jpeg(crop)))["result"]
    assert (face["box"], face["subjects"][0]["subject"]) == (expected_box, "Ada")
    response = post_image(api, path, encode_jpeg(np.zeros_like(crop)))
    assert assert_success(response)["result"] == [{"box": expected_box, "subjects": []}]


def test_listed_faces_are_downloaded_and_deleted_skipping_unknown_ids(api):
    first_id, second_id = add_face(api, "Ada", 1), add_face(api, "Ada", 1, 3)
    other_id = add_face(api, "Bo", 2)
    image = api.get(f"{PATH_PREFIX}/faces/{first_id}/img")
    assert image.headers["content-type"] == "image/jpeg"
    assert recognize_names(api, image.content) == [["Ada"]]
    response = api.post(f"{PATH_PREFIX}/faces/delete", json=[first_id, "nothing", other_id])
    assert assert_success(response) == [
        {"image_id": first_id, "subject": "Ada"},
        {"image_id": other_id, "subject": "Bo"},
    ]
    faces = assert_success(api.get(f"{PATH_PREFIX}/faces"))["faces"]
    assert faces == [{"image_id": second_id, "subject": "Ada"}]
    assert parse_error(api.get(f"{PATH_PREFIX}/faces/{first_id}/img")) == (404, 11)


def test_calculator_embeddings_are_recognized_and_verified(api):
    def calculate_embedding(person, number):
        photo = encode_photo(person, number)
        response = post_image(api, "recognize?face_plugins=age,calculator", photo)
        return assert_success(response)["result"][0]["embedding"]

    def post_json(path, **body):
        results = assert_success(api.post(path, json=body))["result"]
        assert [result["embedding"] for result in results] == probes
        return results

    image_id = add_face(api, "Ada", 1)
    source, probes = (
        calculate_embedding(1, 1),
        [calculate_embedding(person, 7) for person in (1, 2)],
    )
    genuine, impostor = post_json(f"{PATH_PREFIX}/embeddings/recognize", embeddings=probes)
    assert (genuine["similarities"][0]["subject"], impostor["similarities"]) == ("Ada", [])
    for genuine, impostor in (
        post_json(f"{PATH_PREFIX}/embeddings/faces/{image_id}/verify", embeddings=probes),
        post_json(f"{VERIFICATION_PATH_PREFIX}/embeddings/verify", source=source, targets=probes),
    ):
        assert impostor["similarity"] < 0.4 < 0.9 <= genuine["similarity"]
    for embeddings in ([], [[1.0] * 512], [[0.0] * len(source)]):
        response = api.post(f"{PATH_PREFIX}/embeddings/recognize", json={"embeddings": embeddings})
        assert parse_error(response) == (400, 26)


def test_delete_subject_keeps_tracks_without_name(api, tmp_path):
    api.enroll("Ada", 1)
    scan = api.scan(write_clip(tmp_path / "clip.mp4", (1,)))
    assert list(map(get_person_name, scan["tracks"])) == ["Ada"]
    assert_success(api.delete(f"{PATH_PREFIX}/subjects/Ada"))
    assert list(map(get_person_name, api.list_items("tracks"))) == [None]


def test_delete_rejects_empty_or_ambiguous_subject(api):
    api.enroll("Ada", 1, external_id="1")
    api.enroll("Ada", 2, external_id="2")
    for path in ("faces", "faces/", "faces?subject=", "faces?subject=+", "subjects", "subjects/"):
        assert parse_error(api.delete(f"{PATH_PREFIX}/{path}")) == (400, 33), path
    assert parse_error(api.delete(f"{PATH_PREFIX}/subjects/Ada")) == (409, 0)
    assert len(api.list_items("people")) == 2


def test_invalid_input_returns_compreface_error_codes(api):
    photo, blank_photo = encode_photo(1, 1), encode_jpeg(compose_scene())
    group_photo = encode_jpeg(compose_scene(load_orl_face(1, 1), load_orl_face(2, 1)))
    for path, image, expected_error in [
        ("recognize", blank_photo, (400, 28)),
        ("recognize?det_prob_threshold=1", photo, (400, 28)),
        ("recognize", b"not a photo", (400, 21)),
        ("recognize?limit=-1", photo, (400, 26)),
        ("faces", photo, (400, 26)),
        ("faces?subject=Ada", blank_photo, (400, 28)),
        ("faces?subject=Ada", group_photo, (400, 31)),
        ("faces/nothing/verify", photo, (404, 11)),
    ]:
        assert parse_error(post_image(api, path, image)) == expected_error, path
    assert parse_error(api.post(f"{PATH_PREFIX}/recognize", json={"file": "a"})) == (400, 34)
    assert parse_error(api.post(f"{PATH_PREFIX}/recognize", files={"other": b"1"})) == (400, 34)
    assert list_subjects(api) == []


def test_unhandled_exception_uses_compreface_error_format(api, monkeypatch):
    monkeypatch.setattr(SubjectService, "list_names", lambda *_: 1 / 0)
    client_options = {"base_url": "http://localhost", "client": ("127.0.0.1", 1)}
    http = TestClient(api.http.app, raise_server_exceptions=False, **client_options)
    assert parse_error(http.get(f"{PATH_PREFIX}/subjects")) == (500, 0)


def test_compreface_routes_check_host_origin_and_body_size(start_api):
    api = start_api(compreface=True, max_upload_mb=1)
    for header in ({"Host": "other.test"}, {"Origin": "http://other.test"}):
        assert parse_error(api.get(f"{PATH_PREFIX}/subjects", headers=header)) == (403, 0)
    assert parse_error(post_image(api, "recognize", bytes(1_100_000))) == (413, 0)


def test_every_route_rejects_missing_unknown_or_under_scoped_key(start_api):
    api = start_api(compreface=True)
    headers = {scope: create_key_header(api, scope) for scope in SCOPES}
    all_routes = iter_route_contexts(api.http.app.routes)
    routes = [route for route in all_routes if route.path.startswith("/api/v1/")]
    assert len({route.name for route in routes}) == 17
    for route in routes:
        [method], path = route.methods, re.sub(r"\{.*?}", "999", route.path)
        assert parse_error(api.request(method, path)) == (400, 20)
        assert parse_error(api.request(method, path, headers={"x-api-key": "wrong"})) == (404, 10)
        is_deletion = method == "DELETE" or path.endswith("/delete")
        is_search = path.endswith(("recognize", "verify", "detect"))
        min_rank = 2 if is_deletion else 0 if is_search else 1
        for rank, scope in enumerate(SCOPES):
            status = api.request(method, path, headers=headers[scope]).status_code
            assert (status == 403) == (rank < min_rank), (route.name, scope, status)
    assert parse_problem(api.get("people", headers=headers["admin"])) == (401, "no_key")


def test_gallery_key_selects_its_gallery_only(api):
    assert_success(api.post("/v1/galleries", json={"name": "own"}))
    image_id = add_face(api, "Ada", 1)
    api.http.headers.update(create_key_header(api, "admin", "own"))
    add_face(api, "Bo", 2)
    assert list_subjects(api) == ["Bo"]
    assert recognize_names(api, encode_photo(1, 7)) == [[]]
    assert parse_error(post_image(api, f"faces/{image_id}/verify", encode_photo(1, 7))) == (404, 11)
    assert parse_error(api.delete(f"{PATH_PREFIX}/faces/{image_id}")) == (404, 11)
    api.http.headers.update(create_key_header(api, "admin"))
    assert list_subjects(api) == ["Ada"]
