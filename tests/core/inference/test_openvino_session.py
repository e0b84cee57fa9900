import subprocess
import sys

import numpy as np
import pytest

from facecone.faces.model_card import YUNET_WEIGHTS
from facecone.inference import compiled_cache, openvino_session
from facecone.inference.factory import create_session

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 64, 96, 3), np.uint8)


@pytest.fixture
def create_detector_session(model_dir):
    path = model_dir / YUNET_WEIGHTS.file
    return lambda precision="auto": create_session(path, (-1, -1, 3), precision)


def assert_outputs_equal(actual_outputs, expected_outputs):
    for actual, expected in zip(actual_outputs, expected_outputs, strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("is_frequent_shape", [False, True])
def test_batch_equals_single_calls(create_detector_session, is_frequent_shape):
    session = create_detector_session()
    outputs = session.run(IMAGES, is_frequent_shape=is_frequent_shape)
    assert [len(output) for output in outputs] == [len(IMAGES)] * session.output_count
    for index, image in enumerate(IMAGES):
        expected_outputs = session.run(image[None], is_frequent_shape=is_frequent_shape)
        assert_outputs_equal([output[index, None] for output in outputs], expected_outputs)


@pytest.mark.parametrize("is_frequent_shape", [False, True])
def test_outputs_are_independent_of_earlier_calls(create_detector_session, is_frequent_shape):
    used_session = create_detector_session()
    for index in range(250):
        used_session.run(IMAGES[1:2], is_frequent_shape=index % 5 == 0)
        if index % 50 == 0:
            used_session.run(np.zeros((1, 32, 32 + index // 50 * 32, 3), np.uint8))
    assert_outputs_equal(
        used_session.run(IMAGES[:1], is_frequent_shape=is_frequent_shape),
        create_detector_session().run(IMAGES[:1], is_frequent_shape=is_frequent_shape),
    )


@pytest.fixture
def compilations(monkeypatch, tmp_path):
    """Record the input shape and the requested precision of each compilation."""
    monkeypatch.setattr(compiled_cache, "user_cache_path", tmp_path.joinpath)
    records = []
    core_class = openvino_session.openvino.Core
    compile_model = core_class.compile_model

    def record_compilation(core, graph, device, properties):
        records.append((str(graph.input().partial_shape), properties["INFERENCE_PRECISION_HINT"]))
        return compile_model(core, graph, device)

    monkeypatch.setattr(core_class, "compile_model", record_compilation)
    return records


def test_only_frequent_shape_is_compiled_statically(create_detector_session, compilations):
    session = create_detector_session()
    for _ in range(250):
        session.run(IMAGES[:1, :32, :32].copy())
    assert len(compilations) == 1
    for _ in range(2):
        session.run(IMAGES[:1], is_frequent_shape=True)
        assert [shape for shape, _ in compilations] == ["[1,?,?,3]", "[1,64,96,3]"]


def test_second_session_compiles_nothing_and_has_equal_outputs(
    create_detector_session, compilations
):
    first_outputs, second_outputs = (
        create_detector_session().run(IMAGES, is_frequent_shape=True) for _ in range(2)
    )
    assert [shape for shape, _ in compilations] == ["[1,?,?,3]", "[1,64,96,3]"]
    assert_outputs_equal(second_outputs, first_outputs)


@pytest.mark.parametrize(
    ("precision", "device_default", "expected_precision"),
    [
        ("auto", "bf16", "bf16"),
        ("auto", "f16", "f32"),
        ("auto", "f32", "f32"),
        ("f32", "bf16", "f32"),
    ],
)
def test_precision_is_bf16_only_with_auto_on_bf16_device(
    create_detector_session,
    compilations,
    monkeypatch,
    precision,
    device_default,
    expected_precision,
):
    openvino = openvino_session.openvino
    monkeypatch.setattr(
        openvino.Core, "get_property", lambda *_: getattr(openvino.Type, device_default)
    )
    create_detector_session(precision)
    assert compilations == [("[1,?,?,3]", expected_precision)]


CONCURRENT_FIRST_CALLS = """
import sys, threading
from pathlib import Path
import numpy as np
from facecone.inference.openvino_session import OpenVinoSession

sessions = [OpenVinoSession(Path(sys.argv[1]), (-1, -1, 3), "CPU", "f32") for _ in range(2)]
barrier, batch = threading.Barrier(2), np.zeros((1, 32, 32, 3), np.uint8)

def run_session(session):
    barrier.wait()
    session.run(batch)

sys.setswitchinterval(1e-6)
for session in sessions:
    threading.Thread(target=run_session, args=[session]).start()
"""


def test_concurrent_first_calls_of_process_do_not_deadlock(model_dir):
    command = [sys.executable, "-c", CONCURRENT_FIRST_CALLS, model_dir / YUNET_WEIGHTS.file]
    assert subprocess.run(command, capture_output=True, timeout=30).stderr == b""
