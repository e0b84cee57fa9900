import hashlib
import shutil

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from facecone.errors import InvalidInputError, NotFoundError, UnavailableError
from facecone.faces import load_card, load_model
from facecone.faces.model import list_weights_files
from facecone.faces.model_card import BUILT_IN_CARDS_DIRECTORY, YUNET_WEIGHTS
from tests.support.samples import load_orl_face

EMBEDDER_TABLE = f'[embedder]\nfile = "own.onnx"\nsha256 = "{"0" * 64}"\n'


def build_channel_mean_network(width):
    """Return an ONNX embedder whose output repeats the means of its three input channels."""
    projection = np.eye(3, dtype=np.float32)[:, np.arange(width) % 3]
    nodes = [
        helper.make_node("GlobalAveragePool", ["face"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["means"]),
        helper.make_node("MatMul", ["means", "projection"], ["vector"]),
    ]
    face = helper.make_tensor_value_info("face", TensorProto.FLOAT, ["n", 3, 112, 112])
    vector = helper.make_tensor_value_info("vector", TensorProto.FLOAT, ["n", width])
    graph = helper.make_graph(
        nodes, "own", [face], [vector], [numpy_helper.from_array(projection, "projection")]
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


def format_detector_table(sha256):
    return f'[detector]\nfile = "detector.onnx"\nsha256 = "{sha256}"\n'


def install_model(directory, model_dir, network, width, detector_table=""):
    shutil.copy(model_dir / YUNET_WEIGHTS.file, directory)
    (directory / "own.onnx").write_bytes(network)
    card = f"width = {width}\n{EMBEDDER_TABLE}".replace(
        "0" * 64, hashlib.sha256(network).hexdigest()
    )
    (directory / "own.toml").write_text(card + detector_table, "utf-8-sig")


def test_custom_card_loads_embedder_of_any_width_with_arcface_scaling(tmp_path, model_dir):
    install_model(tmp_path, model_dir, build_channel_mean_network(127), 127)
    model = load_model("own", tmp_path, "f32")
    (detection,) = model.detect_in_photo(load_orl_face(1, 1))
    assert model.embed_face(load_orl_face(1, 1), detection).embedding.shape == (127,)
    blue_face = np.full((112, 112, 3), (255, 0, 0), np.uint8)
    assert model.embedder(blue_face[None])[0, :3] == pytest.approx([-1, -1, 1], abs=1e-3)
    assert model.card.calibration == tmp_path / "own.calibration.json"


def test_load_model_rejects_card_with_wrong_width(tmp_path, model_dir):
    install_model(tmp_path, model_dir, build_channel_mean_network(127), 512)
    with pytest.raises(InvalidInputError, match=r"512.*127"):
        load_model("own", tmp_path)


def install_sface_copy(directory, model_dir, scaling):
    for file in list_weights_files(load_card("sface")):
        (directory / file.file).symlink_to(model_dir / file.file)
    card = (BUILT_IN_CARDS_DIRECTORY / "sface.toml").read_text()
    (directory / "own.toml").write_text(card.replace("mean = 0\ndeviation = 1\n", scaling))


@pytest.mark.parametrize(
    "scaling", ["", "mean = 127.5\ndeviation = 1\n", "mean = 0\ndeviation = 255\n"]
)
def test_load_model_rejects_wrong_scaling_and_names_working_one(tmp_path, model_dir, scaling):
    install_sface_copy(tmp_path, model_dir, scaling)
    with pytest.raises(InvalidInputError, match=r"collapse.*channels.*mean = 0 and deviation = 1 "):
        load_model("own", tmp_path)


def test_load_model_accepts_custom_card_with_correct_scaling(tmp_path, model_dir, sface):
    install_sface_copy(tmp_path, model_dir, "mean = 0\ndeviation = 1\n")
    card = load_model("own", tmp_path).card
    assert card.embedding_fingerprint == sface.card.embedding_fingerprint


def test_load_model_error_names_invalid_onnx_file(tmp_path, model_dir):
    install_model(tmp_path, model_dir, b"no network", 512)
    with pytest.raises(UnavailableError, match=r"own\.onnx"):
        load_model("own", tmp_path)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "width"),
        ("width = ", "TOML"),
        ("width = 8", "embedder"),
        (f"width = 8\nsame_persn = 0.3\n{EMBEDDER_TABLE}", "same_persn"),
        (f"width = 8\n{EMBEDDER_TABLE}mean = nan", "embedder.mean"),
        *(
            (f'width = 8\ntracking_model = "{name}"\n{EMBEDDER_TABLE}', "tracking_model")
            for name in ("missing", "classic", "own")
        ),
    ],
)
def test_load_card_error_names_invalid_field(tmp_path, text, expected_message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InvalidInputError, match=rf"own\.toml.*{expected_message}"):
        load_card("own", tmp_path)


@pytest.mark.parametrize("name", ["", "arcface", "../cards/sface"])
def test_load_card_rejects_unknown_name(tmp_path, name):
    with pytest.raises(NotFoundError):
        load_card(name, tmp_path)


def test_fingerprint_depends_only_on_fields_that_change_embeddings(tmp_path):
    def get_fingerprint(text):
        (tmp_path / "own.toml").write_text(f"width = 8\n{text}")
        return load_card("own", tmp_path).embedding_fingerprint

    original = get_fingerprint(EMBEDDER_TABLE)
    assert (
        get_fingerprint("same_person = 0.5\n" + EMBEDDER_TABLE.replace("own", "moved")) == original
    )
    assert get_fingerprint(EMBEDDER_TABLE.replace("0", "1")) != original
    assert get_fingerprint(EMBEDDER_TABLE + 'channels = "rgb"') == original
    assert get_fingerprint(EMBEDDER_TABLE + "mean = 0") != original
    assert get_fingerprint(EMBEDDER_TABLE + format_detector_table("1" * 64)) != original
    default_detector_table = format_detector_table(YUNET_WEIGHTS.sha256.upper())
    assert get_fingerprint(EMBEDDER_TABLE + default_detector_table) == original


@pytest.mark.parametrize(
    ("name", "stored_fingerprint"),
    [
        ("sface", "1b8df7f536e5"),
        ("buffalo_s", "548c71cafc19"),
        ("classic", "cb5251dbc404"),
        ("own", "a04784e41cb1"),
    ],
)
def test_fingerprint_equals_value_stored_in_existing_galleries(tmp_path, name, stored_fingerprint):
    (tmp_path / "own.toml").write_text(f"width = 8\n{EMBEDDER_TABLE}")
    assert load_card(name, tmp_path).embedding_fingerprint == stored_fingerprint


def test_detector_table_selects_detector_file(tmp_path, model_dir):
    detector = onnx.load(model_dir / YUNET_WEIGHTS.file)
    detector.doc_string = "changes the SHA-256"
    onnx.save(detector, path := tmp_path / "detector.onnx")
    detector_table = format_detector_table(hashlib.sha256(path.read_bytes()).hexdigest())
    install_model(tmp_path, model_dir, build_channel_mean_network(8), 8, detector_table)
    (tmp_path / YUNET_WEIGHTS.file).unlink()
    model = load_model("own", tmp_path)
    assert len(model.detect_in_photo(load_orl_face(1, 1))) == 1
    assert [file.file for file in list_weights_files(model.card)] == ["detector.onnx", "own.onnx"]


def test_load_model_rejects_detector_without_yunet_outputs(tmp_path, model_dir):
    network = build_channel_mean_network(8)
    (tmp_path / "detector.onnx").write_bytes(network)
    detector_table = format_detector_table(hashlib.sha256(network).hexdigest())
    install_model(tmp_path, model_dir, network, 8, detector_table)
    with pytest.raises(InvalidInputError, match=r"detector\.file has 1 outputs; YuNet has 12"):
        load_model("own", tmp_path)


@pytest.mark.parametrize("name", ["buffalo_s", "buffalo_l", "own"])
def test_load_model_rejects_non_commercial_weights_before_reading_them(tmp_path, name):
    (tmp_path / "own.toml").write_text(f'width = 8\ntracking_model = "buffalo_s"\n{EMBEDDER_TABLE}')
    with pytest.raises(UnavailableError, match="accept_non_commercial=True") as error:
        load_model(name, tmp_path)
    assert error.value.code == "license_not_accepted"


@pytest.mark.parametrize(("name", "expected_width"), [("buffalo_l", 8), ("sface", 128)])
def test_custom_card_overrides_built_in_card_unless_reserved(tmp_path, name, expected_width):
    (tmp_path / f"{name}.toml").write_text(f"width = 8\n{EMBEDDER_TABLE}")
    assert load_card(name, tmp_path).width == expected_width
