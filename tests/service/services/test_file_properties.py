import json
from fractions import Fraction

import pytest

from facecone_service.db import tables
from tests.support.api_client import assert_success, run_command
from tests.support.tagged_media import write_tagged_video

EXPECTED_PROPERTIES = {
    "frame_rate": "30000/1001",
    "start_timecode": "10:00:00;02",
    "captured": "2019-03-04T23:30:00-07:00",
    "timestamp_origin": 0,
    "first_frame_time": 0,
}


@pytest.mark.parametrize("operation", ["command", "reuse", "original"])
def test_scan_without_properties_gets_them_when_its_file_is_seen_again(api, tmp_path, operation):
    tags = {"timecode": "10:00:00;02", "com.apple.quicktime.creationdate": "2019-03-04T23:30-0700"}
    path = write_tagged_video(tmp_path / "a.mov", Fraction(30000, 1001), **tags)
    scan_id = api.scan(path)["id"]
    assert api.list_items("scans")[0].items() >= EXPECTED_PROPERTIES.items()
    with api.services.database.begin_write() as uow:
        uow.update_rows(tables.scans, **dict.fromkeys([*EXPECTED_PROPERTIES, "capture_offset"]))
    assert api.list_items("scans")[0].items() >= dict.fromkeys(EXPECTED_PROPERTIES).items()

    files = {"file": path.read_bytes()}
    if operation == "command":
        assert json.loads(run_command("scan", path, "--json").stdout)[0]["id"] == scan_id
    elif operation == "reuse":
        assert_success(api.post("scans", files=files, params={"reuse": True}))
    else:
        assert_success(api.request("PUT", f"scans/{scan_id}/original", files=files))
    [scan] = api.list_items("scans")
    assert scan.items() >= (EXPECTED_PROPERTIES | {"id": scan_id}).items()
