"""The settings page. Its sections share one test, because starting a server takes seconds."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.api_client import assert_success, create_bearer_key, make_photo_uploads
from tests.support.samples import encode_jpeg, load_orl_face

GALLERY_PATH = "/v1/galleries/office"


@pytest.fixture
def server(sface_hub, start_server):
    return start_server(FACECONE_MODEL="classic")


def open_section(page, label):
    page.get_by_role("navigation", name="Settings").get_by_role("link", name=label).click()
    expect(page.get_by_role("heading", name=label, exact=True)).to_be_visible()


def find_row(page, text):
    return page.locator(".settings-row", has_text=text)


def read_secret(session, title):
    """Return the secret in the panel called `title`, and dismiss the panel."""
    secret_input = session.page.get_by_role("textbox", name=title)
    secret = secret_input.input_value()
    session.click_button("I have saved it")
    expect(secret_input).to_have_count(0)
    return secret


def request_session(server, secret):
    return httpx.get(f"{server.url}/v1/session", headers={"Authorization": f"Bearer {secret}"})


def verify_gallery_creation(session):
    page = session.open_page("/settings")
    session.click_button("New gallery")
    page.get_by_role("dialog").get_by_label("Name").fill("office")
    session.click_button("Create", "dialog")
    expect(find_row(page, "office")).to_contain_text("Selected")
    expect(page.get_by_role("button", name="Delete default")).to_have_count(0)


def verify_model_change(sface_hub, server, session):
    page = session.page
    open_section(page, "Model")
    expect(find_row(page, "classic")).to_contain_text("In use")
    expect(find_row(page, "sface")).to_contain_text("Not installedApache-2.0 license · 10.8 MB")
    expect(page.get_by_role("button", name="Use buffalo_s")).to_have_count(0)
    page.get_by_text("How to enable buffalo_s").click()
    expect(find_row(page, "buffalo_s").get_by_text("ACCEPT_NON_COMMERCIAL")).to_be_visible()

    sface_hub.persistent_fault = 403
    session.click_button("Use sface")
    session.click_button("Change the model")
    expect(page.get_by_text("Could not change to sface")).to_be_visible()
    expect(page.get_by_text("Check that no proxy or firewall")).to_be_visible()
    session.check_layout("settings-model-failed")

    sface_hub.unpaused.clear()
    sface_hub.persistent_fault = None
    session.click_button("Try again")
    progress_bar = page.get_by_role("progressbar", name="Model change")
    expect(progress_bar).to_have_attribute("value", re.compile(r"^0\.(5$|499)"))
    session.click_button("Cancel the change")
    session.click_button("Use sface")
    session.click_button("Change the model")
    expect(page.get_by_text("Downloading sface")).to_be_visible()
    sface_hub.unpaused.set()
    expect(find_row(page, "sface")).to_contain_text("In use")
    assert assert_success(server.get(GALLERY_PATH))["model"] == "sface"


def verify_false_name_rate(server, session):
    page = session.page
    open_section(page, "False names")
    figure = page.locator(".settings-figure")
    expect(figure).to_have_text("1 in 333 strangers")
    expect(page.get_by_text("With 1 person enrolled, the estimate is")).to_be_visible()
    page.get_by_label("1 in 1,000 strangers").check()
    session.click_button("Save")
    expect(figure).to_have_text("1 in 1,000 strangers")
    page.get_by_label("Another number").check()
    page.get_by_label("how many strangers").fill("2500")
    session.check_layout("settings-false-names")
    session.click_button("Save")
    expect(figure).to_have_text("1 in 2,500 strangers")
    rates = [gallery["false_name_rate"] for gallery in server.list_items("/v1/galleries")]
    assert rates == [0.003, 1 / 2500]


def verify_camera_options(server, session):
    page = session.page
    camera = {"name": "Gate", "url": f"{server.url}/stream", "enabled": False}
    assert_success(server.post(f"{GALLERY_PATH}/cameras", json=camera))
    open_section(page, "Cameras")
    session.expected_errors.append("503")  # a disabled camera has no picture
    session.click_button("Zones and options: Gate")
    session.click_button("Rotate right")
    page.get_by_label("Cooldown").fill("5")
    session.click_button("Save", "dialog")
    row = find_row(page, "Gate")
    expect(row).to_contain_text("Rotated by 90° · whole picture · cooldown of 5 seconds")
    session.expected_errors.clear()


def verify_webhooks(server, session):
    page = session.page
    open_section(page, "Webhooks")
    session.click_button("New webhook")
    page.get_by_label("Address").fill("localhost/hook")
    session.click_button("Create", "dialog")
    expect(page.get_by_role("dialog")).to_contain_text("Enter a full address")
    page.get_by_label("Address").fill(f" http://ada:hunter2@127.0.0.1:{server.port}/hook ")
    page.get_by_label("A stranger is seen").uncheck()
    page.get_by_label("A scan finishes").check()
    session.click_button("Create", "dialog")
    assert read_secret(session, "Signing secret").startswith("whsec_")
    assert server.list_items(f"{GALLERY_PATH}/webhooks")[0]["kinds"] == ["known", "scan_done"]
    assert_success(
        server.post(f"{GALLERY_PATH}/scans", files={"file": encode_jpeg(load_orl_face(2, 6))})
    )
    row = find_row(page, "/hook")
    expect(row).to_contain_text(re.compile("Failing.*Last error: .*40[45]"))
    expect(row).not_to_contain_text("hunter2")
    session.check_layout("settings-webhooks")
    for label, is_enabled in (("Disable", False), ("Enable", True)):
        row.get_by_role("button", name=label).click()
        expect(row.get_by_role("button", name=label)).to_have_count(0)
        assert server.list_items(f"{GALLERY_PATH}/webhooks")[0]["enabled"] == is_enabled
    row.get_by_role("button", name="Delete").click()
    session.click_button("Delete", "dialog")
    expect(page.get_by_text("No webhooks yet")).to_be_visible()


def verify_gallery_deletion(server, session):
    page = session.page
    open_section(page, "Galleries")
    session.click_button("Delete office")
    page.get_by_label("Type office").fill("default")
    session.click_button("Delete gallery")
    expect(page.get_by_role("dialog")).to_contain_text("Type office exactly")
    expect(page.get_by_role("dialog")).to_contain_text("1 person and their faces")
    session.check_layout("settings-delete-gallery")
    page.get_by_label("Type office").fill("office")
    session.click_button("Delete gallery")
    expect(find_row(page, "default")).to_contain_text("Selected")
    assert [gallery["name"] for gallery in server.list_items("/v1/galleries")] == ["default"]


def verify_keys_without_lockout(server, session):
    page = session.page
    open_section(page, "API keys")
    page.evaluate("delete Navigator.prototype.clipboard")  # as on plain HTTP
    session.click_button("New key")
    expect(page.get_by_role("dialog")).to_contain_text("The first key turns sign-in on")
    expect(page.get_by_role("radio")).to_have_count(0)
    page.get_by_role("dialog").get_by_label("Name").fill("<b>owner</b>")
    session.click_button("Create and turn on sign-in")
    expect(find_row(page, "<b>owner</b>")).to_contain_text("Your key")
    open_section(page, "Galleries")
    open_section(page, "API keys")
    session.click_button("Copy")
    session.check_layout("settings-secret")
    first_secret = read_secret(session, "New key for")
    assert request_session(server, first_secret).json()["scope"] == "admin"

    session.click_button("New key")
    name_input = page.get_by_role("dialog").get_by_label("Name", exact=True)
    name_input.press("ControlOrMeta+V")
    expect(name_input).to_have_value(first_secret)
    name_input.fill("door")
    page.get_by_role("radio", name="Enroll").check()
    page.get_by_label("Where it works").select_option("default")
    session.check_layout("settings-new-key")
    session.click_button("Create", "dialog")
    door_secret = read_secret(session, "New key for door")
    principal = request_session(server, door_secret).json()
    assert (principal["scope"], principal["gallery"]) == ("enroll", "default")

    page.reload()
    session.click_button("Revoke <b>owner</b>")
    expect(page.get_by_role("dialog")).to_contain_text("It is the last admin key")
    session.click_button("Revoke", "dialog")
    server.http.headers["Authorization"] = f"Bearer {read_secret(session, 'New key for')}"
    assert request_session(server, first_secret).status_code == 401
    expect(find_row(page, "Your key")).to_contain_text("Admin · all galleries")

    for _ in range(50):
        assert_success(server.request("PUT", "model", json={"model": "classic"}))
    spare_id, _ = create_bearer_key(server, scope="admin")
    create_bearer_key(server, scope="admin", name="spare")
    open_section(page, "Audit log")
    expect(page.locator(".settings-row")).to_have_count(50)
    expect(find_row(page, f"Created key {spare_id}")).to_contain_text("<b>owner</b> (key 3)")
    session.check_layout("settings-audit")
    page.keyboard.press("End")
    expect(page.locator(".settings-row").last).to_contain_text("person 1Without a key · in office")

    open_section(page, "API keys")
    session.click_button("Revoke test")
    session.click_button("Revoke", "dialog")
    expect(find_row(page, "test")).to_contain_text("Revoked")
    session.click_button("Revoke <b>owner</b>")
    page.get_by_role("radio", name="Sign out").check()
    session.click_button("Revoke", "dialog")
    page.get_by_label("API key", exact=True).fill(door_secret)
    session.click_button("Sign in")
    expect(page.locator(".settings-menu a")).to_have_text(["Galleries"])
    expect(page.get_by_role("button", name="New gallery")).to_have_count(0)


def test_every_section_changes_the_server_state(sface_hub, server, session):
    verify_gallery_creation(session)
    uploads = make_photo_uploads(2, 1, 2)
    assert_success(server.post(f"{GALLERY_PATH}/people", data={"name": "Ada"}, files=uploads))
    verify_model_change(sface_hub, server, session)
    verify_false_name_rate(server, session)
    verify_camera_options(server, session)
    verify_webhooks(server, session)
    verify_gallery_deletion(server, session)
    verify_keys_without_lockout(server, session)
