import hashlib
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from sqlalchemy import insert, select

from facecone.errors import ConflictError
from facecone.faces import load_card
from facecone_service.db.tables import faces, galleries, staged_faces
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    FACECONE_COMMAND,
    assert_success,
    get_person_name,
    run_command,
    wait_until,
    write_clip,
)


def count_rows(api, table):
    with api.services.database.begin_read() as uow:
        return uow.count_rows(select(table))


@pytest.fixture
def wide_model(model_dir, tmp_path, monkeypatch):
    """A custom embedder, `wide`: sface with an orthonormal projection to 512 dimensions."""
    directory = shutil.copytree(model_dir, tmp_path / "models")
    network = onnx.load(directory / load_card("sface").embedder.file)
    graph = network.graph
    basis, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(512, 128)))
    graph.initializer.append(onnx.numpy_helper.from_array(basis.T.astype(np.float32), "basis"))
    graph.node.append(onnx.helper.make_node("MatMul", [graph.output.pop().name, "basis"], ["wide"]))
    graph.output.append(onnx.helper.make_tensor_value_info("wide", 1, [1, 512]))
    onnx.save(network, directory / "wide.onnx")
    digest = hashlib.sha256((directory / "wide.onnx").read_bytes()).hexdigest()
    (directory / "wide.toml").write_text(
        f'width = 512\n[embedder]\nfile = "wide.onnx"\nsha256 = "{digest}"\nmean = 0\ndeviation = 1'
    )
    monkeypatch.setenv("FACECONE_MODEL_DIR", str(directory))


def test_reindex_to_custom_model_updates_running_server(wide_model, start_api, tmp_path):
    api = start_api()
    api.enroll("Ada", 2)
    scan = api.scan(write_clip(tmp_path / "a.mp4", (2,)))
    run_command("reindex", "--model", "wide")
    assert assert_success(api.get(DEFAULT_GALLERY_PATH))["width"] == 512
    for match in (api.identify(2), assert_success(api.get(f"scans/{scan['id']}"))["tracks"][0]):
        assert (get_person_name(match), match["model"]) == ("Ada", "wide")
    assert get_person_name(api.identify(7)) is None


def test_killed_reindex_keeps_gallery_and_resumes(start_api):
    api = start_api(model="classic")
    api.enroll("Ada", 2)
    with api.services.database.begin_write() as uow:
        copies = select(*list(faces.c)[1:])
        for _ in range(5):
            uow.execute(insert(faces).from_select(list(faces.c)[1:], copies))
    face_count, original_match = count_rows(api, faces), api.identify(2)
    with subprocess.Popen([*FACECONE_COMMAND, "reindex", "--model", "sface"]) as process:
        wait_until(lambda: count_rows(api, staged_faces))
        process.kill()
    assert 0 < count_rows(api, staged_faces) < face_count
    assert api.identify(2) == original_match
    api.enroll("Bo", 6)
    run_command("reindex", "--model", "sface")
    assert [get_person_name(api.identify(person)) for person in (2, 6)] == ["Ada", "Bo"]
    assert (api.identify(2)["model"], count_rows(api, faces)) == ("sface", face_count + 5)
    assert count_rows(api, staged_faces) == 0


def test_reindex_aborts_and_lists_people_without_crops(api):
    api.enroll("Ada", 2)
    api.import_people(Bo=np.ones((1, 128)))
    with pytest.raises(ConflictError, match=r": Bo$"):
        run_command("reindex", "--model", "classic")
    assert get_person_name(api.identify(2)) == "Ada"


def test_reindex_drops_imported_vectors_only_when_model_changes(api, caplog):
    api.enroll("Ada", 2)
    api.import_people(Ada=np.ones((1, 128)))
    run_command("reindex", "--model", "sface")
    assert api.list_items("people")[0]["face_count"] == 6
    run_command("reindex", "--model", "classic")
    assert api.list_items("people")[0]["face_count"] == 5
    assert "1 imported vectors" in caplog.text


def test_failed_gallery_upgrade_logs_no_person_name(api, caplog):
    api.import_people(Ada=np.ones((1, 128)))
    with api.services.database.begin_write() as uow:
        uow.execute(galleries.update().values(weights="older"))
    run_command("keys", "list")
    assert "keeps its model" in caplog.text
    assert "Ada" not in caplog.text
