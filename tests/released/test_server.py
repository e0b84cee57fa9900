import pytest

from .server_surface import collect_server_surface
from .snapshots import find_changes, find_openapi_changes, load_snapshot


@pytest.fixture(scope="module")
def server_surface(tmp_path_factory, model_dir):
    return collect_server_surface(tmp_path_factory.mktemp("server"), model_dir)


def test_openapi_document_is_compatible_with_release(server_surface):
    assert find_openapi_changes(load_snapshot("openapi"), server_surface["openapi"]) == []


@pytest.mark.parametrize(
    "interface",
    ["errors", "compreface", "metrics", "log", "celery", "model_card", "setting_defaults"],
)
def test_server_interface_is_compatible_with_release(server_surface, interface):
    assert find_changes(load_snapshot(interface), server_surface[interface]) == []


def test_mqtt_messages_differ_from_release_only_in_availability(server_surface):
    """With an `availability_topic`, Home Assistant replays the last event after each outage."""
    assert set(find_changes(load_snapshot("mqtt"), server_surface["mqtt"])) == {
        f"/homeassistant/{name}/facecone/camera_1/config/payload/availability_topic was removed"
        for name in ("event", "sensor", "image")
    }
