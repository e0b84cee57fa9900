import re

import pytest
from playwright.sync_api import expect


@pytest.fixture
def server(sface_hub, start_server):
    sface_hub.unpaused.clear()
    return start_server()


def test_page_shows_download_progress_until_model_is_ready(sface_hub, session):
    session.expected_errors.append("503")
    page = session.open_page("/people")
    progress_bar = page.get_by_role("progressbar", name="Model download")
    expect(progress_bar).to_have_attribute("value", re.compile(r"^0\.(5$|499)"))
    expect(page.get_by_text("Downloading face_detection_yunet")).to_be_visible()
    session.check_layout("downloading")
    sface_hub.unpaused.set()
    expect(page.get_by_role("combobox", name="Gallery")).to_be_visible()
    expect(progress_bar).to_have_count(0)
