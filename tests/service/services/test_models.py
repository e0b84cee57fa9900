import pytest
from sqlalchemy import update

from facecone.errors import UnavailableError
from facecone_service.db.tables import galleries, templates
from tests.support.api_client import (
    DEFAULT_GALLERY_PATH,
    assert_success,
    get_person_name,
    write_clip,
)


@pytest.fixture
def empty_directory(tmp_path):
    (directory := tmp_path / "empty").mkdir()
    return directory


def get_default_gallery(api):
    return assert_success(api.get(DEFAULT_GALLERY_PATH))


def test_auto_falls_back_to_classic_and_upgrades_at_next_start(
    start_api, empty_directory, tmp_path, caplog
):
    fallback_api = start_api(model_dir=empty_directory)
    assert "FACECONE_MODEL_DIR" in caplog.text
    assert "FACECONE_MODEL_DIR" in get_default_gallery(fallback_api)["notice"]
    fallback_api.enroll("Ada", 2)
    scan = fallback_api.scan(write_clip(tmp_path / "a.mp4", (2,)))
    assert scan["tracks"][0]["model"] == "classic"
    api = start_api()
    assert get_default_gallery(api)["notice"] is None
    for match in (api.identify(2), assert_success(api.get(f"scans/{scan['id']}"))["tracks"][0]):
        assert (get_person_name(match), match["model"]) == ("Ada", "sface")


def test_fallback_gallery_with_imported_vectors_is_not_upgraded(
    start_api, empty_directory, classic
):
    request_body = {"people": [{"name": "Ada", "vectors": [[1] * classic.card.width]}]}
    response = start_api(model_dir=empty_directory).post("people/import", json=request_body)
    assert assert_success(response)["created"] == 1
    assert get_default_gallery(start_api())["model"] == "classic"


def test_existing_gallery_ignores_model_setting(start_api):
    start_api(model="classic")
    assert get_default_gallery(start_api(model="sface"))["model"] == "classic"


def test_named_model_never_falls_back(start_api, empty_directory):
    with pytest.raises(UnavailableError, match="FACECONE_MODEL_DIR"):
        start_api(model="sface", model_dir=empty_directory)


def test_existing_sface_gallery_never_falls_back(start_api, empty_directory):
    start_api()
    with pytest.raises(UnavailableError, match="FACECONE_MODEL_DIR"):
        start_api(model_dir=empty_directory)


@pytest.mark.parametrize("version_column", ["stamp", "weights"])
def test_derived_data_is_rebuilt_when_its_version_differs(start_api, version_column):
    api = start_api()
    api.enroll("Ada", 1)
    with api.services.database.begin_write() as uow:
        uow.execute(update(galleries), {version_column: "of an older release"})
        uow.execute(update(templates), {"template": b"in an older format"})
    assert get_person_name(start_api().identify(1)) == "Ada"
