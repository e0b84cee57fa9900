import os
from pathlib import Path

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import expect, sync_playwright

from tests.e2e.web.server_pool import ServerPool
from tests.support.api_client import find_free_port
from tests.support.samples import compose_scene, encode_jpeg, load_orl_face
from tests.support.servers import Daemon, find_program

WEBCAM_PERSON = 1
SCREENSHOT_DIRECTORY = os.environ.get("FACECONE_SCREENSHOTS")
FIND_ACCESSIBILITY_VIOLATIONS = """async (options) => {
    const { violations } = await axe.run({ ...options, resultTypes: ["violations"] });
    return violations
        .filter(({ impact }) => ["serious", "critical"].includes(impact))
        .map(({ id, nodes: [node] }) => `${id}: ${node.html} ${node.failureSummary}`);
}"""
# Only contrast depends on the color scheme, so the other rules run once.
AXE_OPTIONS_BY_SCHEME = {"dark": {}, "light": {"runOnly": ["color-contrast"]}}
PROXY_CONFIG = """\
defaults
    mode http
    retries 0
    timeout connect 5s
    timeout client 60s
    timeout server 60s
listen web
    bind 127.0.0.1:{proxy_port}
    server api 127.0.0.1:{server_port}
"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    webcam_file = tmp_path_factory.mktemp("webcam") / "webcam.mjpeg"
    webcam_file.write_bytes(
        encode_jpeg(compose_scene(load_orl_face(WEBCAM_PERSON, 7), size=(640, 480), scale=2.5)) * 30
    )
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={webcam_file}",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=flags)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def server_pool(tmp_path_factory):
    with ServerPool(tmp_path_factory) as pool:
        yield pool


@pytest.fixture
def server(server_pool, environment, monkeypatch):
    """A server that tests share, with an empty default gallery and no key. Ids do not start at 1.

    For other settings, override this fixture with one that returns `start_server(**variables)`.
    """
    server = server_pool.acquire_server()
    monkeypatch.setenv("FACECONE_DATA_DIR", server.environment["FACECONE_DATA_DIR"])
    return server


@pytest.fixture
def proxy(server, tmp_path):
    port, config_path = find_free_port(), tmp_path / "haproxy.cfg"
    config_path.write_text(PROXY_CONFIG.format(proxy_port=port, server_port=server.port))
    with Daemon(port, find_program("haproxy"), "-db", "-f", config_path) as daemon:
        yield daemon


class BrowserSession:
    """A page that records unexpected errors and requests to other origins in `errors`."""

    def __init__(self, page, origin):
        self.page, self.origin = page, origin
        self.errors, self.expected_errors = [], []
        page.on("console", self._check_console_message)
        page.on("pageerror", lambda error: self._record_error(str(error)))
        page.on("request", self._check_request_origin)

    def open_page(self, path):
        self.page.goto(self.origin + path)
        return self.page

    def click_button(self, name, within="body"):
        self.page.locator(within).last.get_by_role("button", name=name, exact=True).click()

    def check_layout(self, state_name):
        """Assert no horizontal overflow and no serious axe-core finding.

        Saves screenshots if FACECONE_SCREENSHOTS is set.
        """
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE_SCRIPT)  # the CSP does not apply to the DevTools protocol
        for width, scheme in ((390, "dark"), (1280, "light")):
            self.page.set_viewport_size({"width": width, "height": 800})
            self.page.emulate_media(color_scheme=scheme)
            if SCREENSHOT_DIRECTORY:
                self.page.screenshot(path=Path(SCREENSHOT_DIRECTORY, f"{state_name}-{width}.png"))
            assert self.page.evaluate("document.documentElement.scrollWidth") <= width, state_name
            options = AXE_OPTIONS_BY_SCHEME[scheme] | {"preload": False}
            violations = self.page.evaluate(FIND_ACCESSIBILITY_VIOLATIONS, options)
            assert not violations, "\n".join([state_name, *violations])

    def _check_console_message(self, message):
        if message.type == "error":
            self._record_error(message.text)

    def _check_request_origin(self, request):
        if not request.url.startswith((f"{self.origin}/", f"blob:{self.origin}/", "data:")):
            self._record_error(f"request to {request.url}")

    def _record_error(self, text):
        if not any(fragment in text for fragment in self.expected_errors):
            self.errors.append(text)


@pytest.fixture
def session(browser, server):
    with browser.new_context() as context:
        session = BrowserSession(context.new_page(), server.url)
        yield session
    assert session.errors == []
