"""The stateless routes and commands."""

import io
import json

import cv2
import numpy as np
import pytest

from facecone.errors import InvalidInputError
from facecone.media.memory_budget import DECODE_BUDGET
from facecone_service import limits
from tests.support.api_client import (
    assert_success,
    make_photo_uploads,
    parse_problem,
    run_command,
    write_clip,
)
from tests.support.mock_cameras import serve_mjpeg_camera
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def encode_group_photo():
    large_face = cv2.resize(load_orl_face(2, 7), None, fx=1.4, fy=1.4)
    return encode_jpeg(compose_scene(load_orl_face(1, 7), large_face))


def detect_faces(api, content, **params):
    return api.post("/v1/detect", params=params, files={"file": content})


def embed_files(api, files, **params):
    return assert_success(api.post("/v1/embed", params=params, files=files))


def compare_files(api, files, reference_files, **params):
    uploads = [*files, *(("reference_files", upload) for _, upload in reference_files)]
    return assert_success(api.post("/v1/compare", params=params, files=uploads))


def read_directory(directory):
    """SQLite's readers write to its shared-memory file, which holds no data."""
    paths = (path for path in directory.rglob("*") if not path.name.endswith("-shm"))
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_stateless_routes_leave_data_directory_unchanged(api, tmp_path):
    expected_files = read_directory(tmp_path / "data")
    assert expected_files
    assert_success(detect_faces(api, encode_group_photo(), embed=True))
    embed_files(api, make_photo_uploads(1, 1), purpose="enroll")
    compare_files(api, make_photo_uploads(1, 6), make_photo_uploads(1, 1))
    assert read_directory(tmp_path / "data") == expected_files


def test_detect_lists_boxes_and_landmarks_largest_first(api):
    result = assert_success(detect_faces(api, encode_group_photo()))
    assert (result["model"], result["width"], result["height"]) == ("sface", 640, 360)
    for face, expected_x in zip(result["faces"], (426, 213), strict=True):
        box, landmarks = np.array(face["box"]), np.array(face["landmarks"])
        assert box[0] < expected_x < box[2]
        assert landmarks.shape == (5, 2)
        assert ((box[:2] < landmarks) & (landmarks < box[2:])).all()
        assert face["vector"] is None
    response = detect_faces(api, encode_group_photo(), limit=1, embed=True)
    [largest] = assert_success(response)["faces"]
    assert (largest["box"], len(largest["vector"])) == (result["faces"][0]["box"], 128)
    assert assert_success(detect_faces(api, encode_group_photo(), min_confidence=1))["faces"] == []


def test_embedded_vectors_give_same_match_as_files(api, tmp_path):
    enrollment = embed_files(api, make_photo_uploads(1, 1, 2, 3, 4, 5), purpose="enroll")
    assert_success(api.post("/v1/galleries", json={"name": "imported"}))
    people = [{"name": "Ada", "vectors": enrollment["vectors"]}]
    assert_success(api.post("/v1/galleries/imported/people/import", json={"people": people}))
    api.enroll("Ada", 1)
    tiny_face = cv2.resize(load_orl_face(1, 7), None, fx=0.16, fy=0.16)
    clip = write_clip(tmp_path / "clip.mp4", (1,), numbers=(6,)).read_bytes()
    qualities = []
    for files in [("files", clip)], [*make_photo_uploads(1, 6), ("files", encode_jpeg(tiny_face))]:
        expected = assert_success(api.post("identify", files=files))
        probe = embed_files(api, files)
        qualities += probe["quality"]
        assert assert_success(api.post("identify/vectors", json=probe)) == expected
        imported = assert_success(api.post("/v1/galleries/imported/identify/vectors", json=probe))
        assert imported["status"] == "known"
        assert imported["score"] == pytest.approx(expected["score"], abs=1e-6)
    assert min(qualities) < 0.25  # such a face has less weight, so its quality matters
    response = api.post("identify/vectors", json=probe | {"quality": [1]})
    assert parse_problem(response) == (422, "bad_vector")


def test_compare_agrees_with_verify_and_applies_false_name_rate(api):
    reference, form = (
        make_photo_uploads(1, 1, 2, 3, 4, 5),
        {"person_id": api.enroll("Ada", 1)["id"]},
    )
    for person, expected_status in (1, "same"), (2, "different"):
        files = make_photo_uploads(person, 6, 7)
        result = compare_files(api, files, reference)
        match = assert_success(api.post("verify", data=form, files=files))
        assert result["status"] == expected_status
        assert (result["score"], result["threshold"]) == (match["score"], match["threshold"])
    strict_result = compare_files(api, files, reference, false_name_rate=1e-6)
    assert strict_result["threshold"] > result["threshold"]


def test_stateless_routes_reject_bad_input_and_obey_limits(api, monkeypatch):
    photo = encode_group_photo()
    assert parse_problem(detect_faces(api, b"text")) == (422, "not_media")
    assert parse_problem(detect_faces(api, photo, model="nil")) == (404, "unknown_model")
    assert parse_problem(detect_faces(api, photo, model="auraface")) == (409, "model_not_installed")
    response = api.post("/v1/embed", files={"files": encode_jpeg(compose_scene())})
    assert parse_problem(response) == (422, "no_face")
    response = api.post("/v1/embed", files=[("files", b"x")] * (limits.MAX_FILES + 1))
    assert parse_problem(response) == (413, "too_many_files")
    monkeypatch.setattr(DECODE_BUDGET, "timeout", 0.01)
    monkeypatch.setattr(DECODE_BUDGET, "capacity", 1)
    with DECODE_BUDGET.reserve_bytes(1):
        files = {"file": photo, "files": photo, "reference_files": photo}
        for route in "detect", "embed", "compare":
            assert parse_problem(api.post(f"/v1/{route}", files=files)) == (429, "overloaded")


def test_url_or_path_from_client_is_never_opened(api, tmp_path):
    (path := tmp_path / "ada.jpg").write_bytes(encode_group_photo())
    with serve_mjpeg_camera(compose_scene()) as camera:
        for text in camera.url, str(path):
            for route, field in ("detect", "file"), ("embed", "files"):
                response = api.post(f"/v1/{route}", files={field: (text, text.encode())})
                assert parse_problem(response) == (422, "not_media")
                response = api.post(f"/v1/{route}", data={field: text})
                assert parse_problem(response) == (422, "bad_request")
        assert camera.requested_paths == []


def test_commands_detect_embed_and_compare_without_store(tmp_path):
    paths = [tmp_path / f"{index}.jpg" for index in range(3)]
    for path, photo in zip(paths, [(1, 1), (1, 7), (2, 7)], strict=True):
        path.write_bytes(encode_jpeg(load_orl_face(*photo)))
    assert len(json.loads(run_command("detect", paths[0], "--json").stdout)["faces"]) == 1
    assert len(run_command("detect", paths[0]).stdout.splitlines()) == 2
    vectors = np.loadtxt(io.StringIO(run_command("embed", *paths[:2]).stdout), np.float32)
    expected = json.loads(run_command("embed", *paths[:2], "--json").stdout)["vectors"]
    assert vectors.tolist() == expected
    assert run_command("compare", paths[1], "--reference", paths[0]).stdout.startswith("same")
    assert run_command("compare", paths[2], "--reference", paths[0]).stdout.startswith("different")
    with pytest.raises(InvalidInputError, match="false_name_rate"):
        run_command("compare", paths[1], "--reference", paths[0], "--false-name-rate", 2)
    assert not (tmp_path / "data").exists()
