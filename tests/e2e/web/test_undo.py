"""The undo toast, the history page, dialogs and error messages."""

from playwright.sync_api import expect

from tests.support.api_client import assert_success, wait_until

SHOW_RENAME_DIALOG = """async (personId) => {
    const { api } = await import("/static/api.js");
    const { createField } = await import("/static/components.js");
    const { showFormDialog } = await import("/static/dialogs.js");
    const { refreshPage } = await import("/static/navigation.js");
    const names = ["name", ...Array(12).keys()];
    const fields = names.map((name) => createField(`Field ${name}`, { name }));
    const onSubmit = ({ name }) => api.patch(`people/${personId}`, { name });
    showFormDialog("Rename", fields, "Save", onSubmit).then((result) => result && refreshPage());
}"""
GET_ERROR_MESSAGE = """async ([method, path, body]) => {
    const { api } = await import("/static/api.js");
    return api[method](path, body).catch((error) => error.message);
}"""


def submit_name(page, person, name):
    """Submit a dialog that is taller than a phone's viewport, from its first field."""
    page.evaluate(SHOW_RENAME_DIALOG, person["id"])
    page.get_by_label("Field name").fill(name)
    page.keyboard.press("Enter")


def test_toast_and_history_page_undo_actions_and_explain_conflicts(session, server):
    person = server.enroll("Ada", 1)
    page = session.open_page(f"/people?id={person['id']}")
    heading, toasts = page.get_by_role("heading", level=1), page.locator("#toasts")
    expect(heading).to_have_text("Ada")
    submit_name(page, person, "Bo")
    expect(heading).to_have_text("Bo")
    expect(toasts).to_contain_text("Renamed Ada to Bo")
    page.keyboard.press("Control+z")
    expect(heading).to_have_text("Ada")

    submit_name(page, person, "Cy")
    expect(heading).to_have_text("Cy")
    page.evaluate(SHOW_RENAME_DIALOG, person["id"])
    session.check_layout("undo-over-dialog")
    toasts.get_by_role("button", name="Undo").click()
    expect(heading).to_have_text("Ada")

    for name in ("Di", "Ed"):
        assert_success(server.patch(f"people/{person['id']}", json={"name": name}))
    rows = session.open_page("/history").locator(".history li")
    expect(rows.nth(1)).to_contain_text("changed Di later: undo that first")
    session.check_layout("history")
    session.click_button("Undo: Renamed Di to Ed")
    session.click_button("Undo: Renamed Ada to Di")
    expect(rows.locator(".badge")).to_have_text(["undone"] * 4)
    assert assert_success(server.get(f"people/{person['id']}"))["name"] == "Ada"


def test_dialog_shows_error_in_viewport_and_result_after_dismissal(session, server):
    person = server.enroll("Ada", 1)
    session.expected_errors.append("status of 422")
    page = session.open_page(f"/people?id={person['id']}")
    page.set_viewport_size({"width": 390, "height": 600})
    expect(page.get_by_role("heading", level=1)).to_have_text("Ada")
    submit_name(page, person, " ")
    expect(page.get_by_text("Name is empty")).to_be_in_viewport(ratio=1)
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)

    held_routes = []
    for name, expected_text in ((" ", "Name is empty"), ("Bo", "Renamed Ada to Bo")):
        page.route("**/people/*", lambda route: held_routes.append(route), times=1)
        submit_name(page, person, name)
        page.keyboard.press("Escape")
        expect(page.get_by_text("Still saving")).to_be_visible()
        wait_until(lambda: page.title() and held_routes).pop().continue_()
        expect(page.locator("#toasts")).to_contain_text(expected_text)
    expect(page.get_by_role("heading", level=1)).to_have_text("Bo")


def test_error_messages_have_no_api_syntax(session, server):
    person_id = server.enroll("Ada", 1, external_id="a")["id"]
    other_id = server.enroll("Bo", 2)["id"]
    session.expected_errors.append("status of 4")
    page = session.open_page("/history")
    expect(page.get_by_text("Nothing to undo yet")).to_be_visible()
    for request, expected_start in (
        (("post", "/v1/galleries", {"name": "a b"}), "Name should be 1 to 64 letters"),
        (("post", "/v1/galleries", {}), "Name is required."),
        (("patch", "/v1/galleries/default", {"false_name_rate": 1}), "False-name rate should be"),
        (("patch", f"people/{other_id}", {"external_id": " "}), "External ID is empty"),
        (
            ("patch", f"people/{other_id}", {"external_id": "a"}),
            "Another person has the external ID",
        ),
        (("post", f"people/{person_id}/merge", {"other_id": person_id}), "Choose two different"),
        (("post", f"people/{person_id}/split", {"name": "Cy"}), "Choose what to split"),
        (("post", "history/999999/undo", None), "This history entry no longer exists."),
    ):
        assert page.evaluate(GET_ERROR_MESSAGE, request).startswith(expected_start), request
