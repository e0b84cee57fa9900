import pytest
from sqlalchemy import select

from facecone.errors import InvalidInputError
from facecone_service.db.tables import galleries
from tests.support.api_client import (
    get_person_name,
    run_command,
    write_labeled_dataset,
)


def test_calibrate_changes_threshold_until_reset(api, tmp_path):
    api.enroll("Ada", 2)
    default_match = api.identify(2)
    run_command("calibrate", write_labeled_dataset(tmp_path / "dataset", range(10, 35), 3))
    calibrated_match = api.identify(2)
    assert calibrated_match["threshold"] != default_match["threshold"]
    assert (get_person_name(calibrated_match), get_person_name(api.identify(7))) == ("Ada", None)
    run_command("calibrate", "--reset")
    assert api.identify(2) == default_match


def test_calibrate_rejects_dataset_with_too_few_people(api, tmp_path):
    with pytest.raises(InvalidInputError, match="people"):
        run_command("calibrate", write_labeled_dataset(tmp_path / "dataset", [1, 2], 3))
    with api.services.database.begin_read() as uow:
        assert uow.scalar(select(galleries.c.calibration)) is None
