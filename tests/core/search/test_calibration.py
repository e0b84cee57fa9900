import pytest

from facecone.errors import InvalidInputError
from facecone.search import Calibration, Searcher


def test_version_survives_reload_and_changes_with_any_field(tmp_path):
    calibration, path = Calibration.create_generic(4), tmp_path / "calibration.json"
    path.write_text(calibration.model_dump_json(), encoding="utf-8-sig")
    changed = calibration.model_copy(update={"usual_length": 2})
    versions = [Searcher(item).version for item in (calibration, Calibration.load(path), changed)]
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize("content", [None, b"\xff", b"{", b'{"grades": []}'])
def test_load_reports_path_of_invalid_file(tmp_path, content):
    if content:
        (tmp_path / "custom.json").write_bytes(content)
    with pytest.raises(InvalidInputError, match=r"custom\.json"):
        Calibration.load(tmp_path / "custom.json")


def test_save_and_load_round_trip_encoded_directions(tmp_path):
    directions = ((0.123, -0.004) * 64,)
    calibration = Calibration.create_generic(128).model_copy(
        update={"common_directions": directions}
    )
    calibration.save(tmp_path / "custom.json")
    assert Calibration.load(tmp_path / "custom.json") == calibration
