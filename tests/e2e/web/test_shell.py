"""Navigation, galleries and sign-in."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.support.api_client import assert_success, run_command

BIND_CLIENT = """async () => {
    window.client = (await import("/static/api.js")).createGalleryClient();
}"""


def test_each_tab_keeps_its_gallery_and_unknown_urls_are_reported(session, server):
    assert_success(server.post("/v1/galleries", json={"name": "vectors", "width": 64}))
    people = [{"name": "Bo", "vectors": np.random.default_rng(0).normal(size=(1, 64)).tolist()}]
    assert_success(server.post("/v1/galleries/vectors/people/import", json={"people": people}))
    server.enroll("Ada", 1)
    page = session.open_page("/people")
    expect(page).to_have_url(re.compile(r"/people\?gallery=default$"))
    other_page = page.context.new_page()
    other_page.goto(page.url)
    expect(other_page.locator(".tile strong")).to_have_text("Ada")
    page.evaluate(BIND_CLIENT)

    page.get_by_label("Gallery", exact=True).select_option("vectors")
    expect(page.locator(".tile strong")).to_have_text("Bo")
    assert page.evaluate("client.get('people')")["items"][0]["name"] == "Ada"
    other_page.reload()
    expect(other_page.locator(".tile strong")).to_have_text("Ada")
    other_page.close()

    page.locator(".tile").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Bo")
    expect(page.get_by_role("button", name="Add photos")).to_have_count(0)
    page.get_by_role("link", name="facecone", exact=True).click()
    expect(page.get_by_text("vectors of 64 numbers")).to_be_visible()
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["People", "History", "Settings"]
    )
    session.check_layout("vectors-home")
    session.open_page("/scans?gallery=vectors")
    expect(page.get_by_role("heading", level=1)).to_have_text("This gallery holds vectors alone")

    session.open_page("/people?gallery=absent")
    expect(page.get_by_text("There is no gallery “absent”")).to_be_visible()
    session.expected_errors.append("status of 404")
    session.open_page("/people?id=999999&gallery=default")
    expect(page.get_by_text("This person no longer exists.")).to_be_visible()
    session.open_page("/no/where")
    expect(page.get_by_role("heading", level=1)).to_have_text("Page not found")
    session.check_layout("unknown-page")


def test_back_restores_position_beyond_first_page_of_list(session, server):
    server.import_people(Ada=np.random.default_rng(0).normal(size=(1, 128)))
    (person,) = server.list_items("people")
    for index in range(120):
        assert_success(server.patch(f"people/{person['id']}", json={"name": f"P{index}"}))
    page = session.open_page("/history")
    rows = page.locator(".history li")
    expect(rows).to_have_count(100)
    rows.last.scroll_into_view_if_needed()
    expect(rows).to_have_count(120)
    rows.last.scroll_into_view_if_needed()
    page.get_by_role("link", name="People").dispatch_event("click")  # without scrolling to it
    expect(page.get_by_role("heading", level=1)).to_have_text("People")
    page.go_back()
    expect(rows.filter(has_text="Renamed Ada to P0")).to_be_in_viewport()


def test_app_shell_handles_sign_in_gallery_switch_and_theme(session, server):
    api_key = run_command("keys", "create", "me", "--scope", "admin").stdout.strip()
    server.http.headers["Authorization"] = f"Bearer {api_key}"
    assert_success(server.post("/v1/galleries", json={"name": "old", "model": "classic"}))
    server.enroll("Ada", 1)
    session.expected_errors += ["status of 401", "status of 503"]
    # With a full disk, readiness fails, but users need the page to delete data.
    disk_full = {"code": "disk_full", "detail": "The store's disk is full"}
    session.page.route(
        "**/readyz", lambda route: route.fulfill(status=503, json=disk_full), times=1
    )
    page = session.open_page("/people")
    page.get_by_label("API key").fill("wrong")
    session.click_button("Sign in")
    expect(page.get_by_text("unknown or revoked")).to_be_visible()
    session.check_layout("sign-in")
    page.get_by_label("API key").fill(api_key)
    page.keyboard.press("Enter")
    expect(page.locator(".tile strong")).to_have_text("Ada")
    assert api_key not in page.evaluate("document.cookie + JSON.stringify(localStorage)")
    page.get_by_label("Gallery", exact=True).select_option("old")
    expect(page.locator(".notice")).to_contain_text("Change the model")
    session.click_button("Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    assert "default-src 'self'" in server.get("/").headers["Content-Security-Policy"]
    session.click_button("Sign out")
    page.get_by_label("API key").fill(api_key)
    session.click_button("Sign in")
    expect(page.get_by_role("link", name="Scans", exact=True)).to_be_visible()
