"""Galleries of vectors alone."""

import json

import numpy as np
import pytest

from facecone.errors import ConflictError, InvalidInputError
from facecone_service.services.models import ModelLoader
from tests.support.api_client import assert_success, make_photo_uploads, parse_problem, run_command

NAMES = [f"Person {index}" for index in range(40)]


@pytest.fixture
def forbid_models(monkeypatch):
    def fail_test(*_):
        pytest.fail("a model was loaded or downloaded")

    monkeypatch.delenv("FACECONE_MODEL_DIR")
    monkeypatch.setattr(ModelLoader, "_load_from_disk", fail_test)
    monkeypatch.setattr(ModelLoader, "_download_weights", fail_test)


def draw_vectors(width):
    return np.random.default_rng(0).normal(size=(len(NAMES) + 1, width))


def identify_vector(api, gallery, vector):
    body = {"vectors": [vector.tolist()]}
    match = assert_success(api.post(f"/v1/galleries/{gallery}/identify/vectors", json=body))
    return match["person"]["name"] if match["person"] else match["status"]


@pytest.mark.usefixtures("forbid_models")
def test_import_backup_restore_and_identify_need_no_model(start_api, tmp_path, monkeypatch):
    vectors = draw_vectors(513)
    np.savez(tmp_path / "people.npz", names=NAMES, vectors=vectors[:-1])
    run_command("galleries", "create", "badges", "--width", 513)
    assert run_command("import", tmp_path / "people.npz", "--gallery", "badges").exit_code == 0
    with pytest.raises(ConflictError, match="holds vectors alone"):
        run_command("scan", tmp_path / "people.npz", "--gallery", "badges")
    run_command("backup", tmp_path / "backup")
    monkeypatch.setenv("FACECONE_DATA_DIR", str(tmp_path / "restored"))
    run_command("restore", tmp_path / "backup")
    [gallery] = json.loads(run_command("galleries", "list", "--json").stdout)
    assert (gallery["model"], gallery["width"], gallery["people"]) == ("vectors:513", 513, 40)
    api = start_api(model="vectors:64")
    assert assert_success(api.get("/readyz"))["model"] == "vectors:64"
    assert identify_vector(api, "badges", vectors[3] + 0.5 * vectors[-1]) == "Person 3"
    assert identify_vector(api, "badges", vectors[-1]) == "unknown"


@pytest.mark.usefixtures("forbid_models")
def test_widths_within_limits_work_and_others_are_rejected(start_api):
    api = start_api(model="vectors:64")
    for width in 16, 17, 4096:
        assert_success(api.post("/v1/galleries", json={"name": f"w{width}", "width": width}))
        vectors = draw_vectors(width).round(2)
        people = [{"name": name, "vectors": [vectors[i].tolist()]} for i, name in enumerate(NAMES)]
        assert_success(api.post(f"/v1/galleries/w{width}/people/import", json={"people": people}))
        assert identify_vector(api, f"w{width}", vectors[7]) == "Person 7"
    for fields in {"width": 1}, {"width": 4097}, {"width": 64, "model": "sface"}:
        response = api.post("/v1/galleries", json={"name": "bad", **fields})
        assert parse_problem(response) == (422, "bad_request")
    for model in "vectors:1", "vectors:", "vectors:064", "vectors:99999999999":
        response = api.post("/v1/galleries", json={"name": "bad", "model": model})
        assert parse_problem(response) == (422, "bad_width")
    with pytest.raises(
        InvalidInputError, match="width: Input should be greater than or equal to 16"
    ):
        run_command("galleries", "create", "bad", "--width", 1)


@pytest.mark.usefixtures("forbid_models")
def test_routes_that_need_pixels_report_no_model(start_api):
    api = start_api(model="vectors:64")
    api.import_people(Ada=draw_vectors(64)[:1])
    assert api.identify_vectors(draw_vectors(64)[:1])["reason"] == "small_gallery"
    files = make_photo_uploads(1, 1)
    for response in (
        api.post("identify", files=files),
        api.post("verify", files=files, data={"person_id": "1"}),
        api.post("people", files=files, data={"name": "Bo"}),
        api.post("people/1/faces", files=files),
        api.post("tracks/search", files=files),
        api.post("scans", files={"file": files[0][1]}),
        api.post("cameras", json={"name": "door", "url": "rtsp://127.0.0.1:1/"}),
        api.post("/v1/embed", files=files),
    ):
        assert parse_problem(response) == (409, "no_model"), response.url
    assert api.list_items("scans") == api.list_items("cameras") == []
    assert_success(api.request("PUT", "model", json={"model": "vectors:64"}))
    assert_success(api.delete("people/1"))
