"""Recovery from a restart of the service behind a proxy."""

from playwright.sync_api import expect

START_POLLING = """async () => {
    const { api } = await import("/static/api.js");
    const { poll } = await import("/static/polling.js");
    poll(new AbortController().signal, 200, async () => {
        document.body.dataset.personCount = (await api.get("people")).items.length;
    });
}"""


def test_page_and_polling_recover_after_restart_behind_proxy(proxy, session, server):
    session.origin = f"http://127.0.0.1:{proxy.port}"
    session.expected_errors += ["status of 502", "status of 503", "net::ERR_"]
    page = session.open_page("/people")
    notice = page.locator(".offline-notice")
    expect(page.get_by_text("Nobody is enrolled yet")).to_be_visible()
    page.evaluate(START_POLLING)

    server.kill()  # the proxy answers 502 or 503
    expect(notice).to_be_visible()
    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("This page could not be loaded")).to_be_visible()
    session.check_layout("offline")
    expect(notice).to_be_visible()
    server.__enter__()
    expect(page.get_by_role("heading", level=1)).to_have_text("History")
    expect(notice).to_be_hidden()

    proxy.stop()  # requests fail without a response
    expect(notice).to_be_visible()
    server.enroll("Ada", 1)
    proxy.start()
    expect(page.locator("body")).to_have_attribute("data-person-count", "1")
    expect(notice).to_be_hidden()
