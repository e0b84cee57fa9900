import pytest

from facecone.errors import UnavailableError
from facecone.inference import batching, factory
from facecone.inference.openvino_session import OpenVinoSession
from facecone_service.services.models import ModelLoader
from facecone_service.settings import Settings
from tests.support.api_client import DEFAULT_GALLERY_PATH, run_command
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face


def test_command_fails_on_absent_device_instead_of_using_classic(monkeypatch):
    monkeypatch.setattr(factory, "list_openvino_devices", lambda: ["CPU"])
    monkeypatch.setenv("FACECONE_DEVICE", "npu")
    with pytest.raises(UnavailableError, match="The device npu is unavailable"):
        run_command("galleries", "create", "family")


def test_compilation_failure_on_device_does_not_select_classic(monkeypatch):
    def fail_compilation(*_):
        raise RuntimeError("out of memory")

    monkeypatch.setattr(factory, "list_openvino_devices", lambda: ["CPU", "GPU"])
    monkeypatch.setattr(OpenVinoSession, "_compile_request", fail_compilation)
    with pytest.raises(UnavailableError, match="does not run on GPU: out of memory"):
        ModelLoader(Settings(device="gpu")).resolve_name("auto")


def test_only_live_frames_are_inferred_with_live_priority(api, monkeypatch):
    live_flags, run_batch = [], OpenVinoSession.run

    def record_priority(*arguments, **options):
        live_flags.append(batching._is_live.get())
        return run_batch(*arguments, **options)

    monkeypatch.setattr(OpenVinoSession, "run", record_priority)
    api.enroll("Ada", 1)
    assert set(live_flags) == {False}
    live_flags.clear()
    with api.http.websocket_connect(f"ws://localhost{DEFAULT_GALLERY_PATH}/live") as socket:
        socket.send_bytes(encode_jpeg(compose_scene(load_orl_face(1, 1))))
        socket.receive_json()
    assert live_flags[0]
