from facecone_service.db import gallery_index
from tests.support.api_client import get_person_name


def test_index_reloads_when_change_log_is_truncated(start_api, monkeypatch):
    monkeypatch.setattr(gallery_index, "MAX_LOGGED_REVISIONS", 1)
    reader, writer = start_api(), start_api()
    assert get_person_name(reader.identify(1)) is None
    writer.enroll("Ada", 1)
    writer.enroll("Bo", 2)
    assert get_person_name(reader.identify(1)) == "Ada"
