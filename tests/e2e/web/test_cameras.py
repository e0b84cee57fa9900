import pytest
from playwright.sync_api import expect

from tests.e2e.web.inputs import NAMES
from tests.support.api_client import assert_success, wait_until
from tests.support.mock_cameras import serve_mjpeg_camera
from tests.support.samples import compose_scene, load_orl_face

PASSWORD = "p@ss/w:rd #1%"
SET_HIDDEN = """(value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""
# Records the tracks and sockets, and delays getUserMedia until `permission` resolves.
RECORD_WEBCAM_RESOURCES = """
    Object.assign(window, { tracks: [], sockets: [], permission: null });
    const getUserMedia = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    navigator.mediaDevices.getUserMedia = async (constraints) => {
        const stream = await getUserMedia(constraints);
        tracks.push(...stream.getTracks());
        await permission?.promise;
        return stream;
    };
    window.WebSocket = class extends WebSocket {
        constructor(url) { super(url); sockets.push(this); }
    };
"""
ARE_RESOURCES_RELEASED = """(trackCount) => tracks.length === trackCount
    && tracks.every((track) => track.readyState === "ended")
    && sockets.every((socket) => socket.readyState === WebSocket.CLOSED)"""


@pytest.fixture
def camera(stack):
    """An MJPEG camera that shows the same person as the fake webcam."""
    return stack.enter_context(serve_mjpeg_camera(compose_scene(load_orl_face(1, 7), scale=2)))


@pytest.fixture(autouse=True)
def short_poll_intervals(session):
    session.page.add_init_script("""
        const setRealTimeout = setTimeout;
        window.setTimeout = (callback, ms, ...parameters) =>
            setRealTimeout(callback, ms === 2000 ? 200 : ms, ...parameters);
    """)
    session.expected_errors += ["404", "503"]  # a picture of a removed or reconnecting camera


def test_camera_is_added_repaired_and_removed(camera, server, session):
    session.expected_errors += ["409", "422", "ERR_FAILED"]
    server.enroll(NAMES[0], 1)
    camera.credentials = "ada", "old@/#"
    page = session.open_page("/live")
    address, password = (page.get_by_label(name, exact=True) for name in ("Address", "Password"))
    card, badge = page.locator(".cameras > li"), page.locator(".cameras .badge")

    def add_camera(name):
        session.click_button("Add a camera")
        page.get_by_label("Name", exact=True).fill(name)
        address.fill(f" {camera.url.replace('//', '//ada:old@/#@')}/video ")
        expect(address).to_have_value(f"{camera.url}/video")
        expect(password).to_have_attribute("type", "password")
        session.click_button("Add")

    add_camera(NAMES[1])
    expect(page.get_by_alt_text(f"The latest picture of {NAMES[1]}")).to_be_visible()
    expect(page.locator(".events strong").first).to_have_text(NAMES[0])
    first_event = server.list_items("events/recent")[-1]
    add_camera("Again")
    expect(page.locator("dialog .notice")).to_contain_text("already shows this stream")
    session.check_layout("camera-duplicate")
    page.locator("dialog").get_by_role("link", name=NAMES[1]).click()
    expect(card).to_be_focused()

    camera.credentials, camera.response = ("ada", PASSWORD), (401, {}, b"")
    expect(card).to_contain_text("rejected the user name or password")
    expect(card).to_contain_text("Offline since")
    session.check_layout("camera-offline")
    camera.response = None
    session.click_button(f"Edit: {NAMES[1]}")
    expect(password).to_have_value("")
    address.fill(f"http://localhost:{camera.server_port}/video")
    session.click_button("Save")
    expect(page.locator("dialog .alert")).to_contain_text("Enter the password again")
    expect(password).to_be_focused()
    address.fill(f"{camera.url}/video")
    password.fill(PASSWORD)
    session.click_button("Save")
    expect(badge).to_have_text("live")
    session.click_button(f"Edit: {NAMES[1]}")
    page.get_by_label("Name", exact=True).fill("Gate")
    address.fill(f"{camera.url}/other")
    session.click_button("Save")
    expect(page.get_by_alt_text("The latest picture of Gate")).to_be_visible()
    assert server.list_items("events/recent")[-1]["id"] == first_event["id"]

    page.route("**/cameras", lambda route: route.abort())
    expect(badge).to_have_text("unknown")
    page.unroute("**/cameras")
    expect(badge).to_have_text("live")
    assert camera.requested_paths[-1] == "/other"
    page.evaluate(SET_HIDDEN, True)
    expect(badge).to_have_text("unknown")
    page.evaluate(SET_HIDDEN, False)
    expect(badge).to_have_text("live")

    page.evaluate("addEventListener('cameraremoved', ({ detail }) => window.removedId = detail.id)")
    session.click_button("Remove: Gate")
    session.click_button("Remove", within="dialog")
    expect(page.get_by_text("No cameras yet")).to_be_visible()
    assert page.evaluate("removedId") == first_event["camera_id"]


def test_zones_are_edited_by_mouse_touch_and_keyboard_and_rotated(camera, server, session):
    assert_success(server.post("cameras", json={"name": "Door", "url": camera.url}))
    page = session.open_page("/live")
    session.click_button("Zones and options: Door")
    expect(page.locator(".zone-stage")).to_have_text("")
    devtools = page.context.new_cdp_session(page)

    def get_position(x, y):
        box = page.locator(".zone-layer").bounding_box()
        return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}

    def drag_by_touch(start, end):
        for phase, points in (("Start", [start]), ("Move", [end]), ("End", [])):
            touch_points = [get_position(*point) for point in points]
            event = {"type": f"touch{phase}", "touchPoints": touch_points}
            devtools.send("Input.dispatchTouchEvent", event)

    session.click_button("Draw a zone")
    for point in [(0.1, 0.1), (0.4, 0.1), (0.1, 0.5), (0.1, 0.1)]:
        page.mouse.click(**get_position(*point))
    page.mouse.move(**get_position(0.4, 0.1))
    page.mouse.down()
    page.mouse.move(**get_position(0.3, -0.1))
    page.mouse.up()
    drag_by_touch((0.17, 0.2), (0.17, 0.4))
    page.get_by_role("button", name="Add a rectangle").press("Enter")
    page.keyboard.press("Delete")
    page.get_by_role("button", name="Add a rectangle").press("Enter")
    for key in ("Shift+ArrowRight", "Tab", "Enter", "Shift+ArrowUp", "Tab", "Delete"):
        page.keyboard.press(key)
    session.click_button("Draw a zone")
    page.keyboard.press("Escape")
    session.check_layout("camera-zones")
    session.click_button("Rotate right")
    page.get_by_label("Cooldown").fill("5")
    session.click_button("Save")
    expect(page.locator(".cameras")).to_contain_text("360×640")

    [saved_camera] = server.list_items("cameras")
    assert (saved_camera["rotation"], saved_camera["cooldown"]) == (90, 5)
    unrotated_zones = [
        [(0.1, 0.3), (0.3, 0.2), (0.1, 0.7)],
        [(0.4, 0.3), (0.6, 0.2), (0.8, 0.7), (0.4, 0.7)],
    ]
    assert saved_camera["zones"] == [
        [pytest.approx([1 - y, x], abs=0.01) for x, y in zone] for zone in unrotated_zones
    ]


def test_webcam_names_enrollee_and_is_released_after_any_clicks(session):
    page = session.open_page("/people")
    session.click_button("Add a person")
    page.get_by_label("Name").fill(NAMES[0])
    session.click_button("Use the webcam")
    session.click_button("Take a photo")
    expect(page.get_by_text("webcam-1.jpg")).to_be_visible()
    session.click_button("Save")
    expect(page.locator(".tile strong")).to_have_text(NAMES[0])

    page.add_init_script(RECORD_WEBCAM_RESOURCES)
    session.open_page("/live")
    page.get_by_role("button", name="Start the webcam").dblclick()
    expect(page.locator(".box.known")).to_have_text(NAMES[0])
    session.check_layout("live")
    session.click_button("Stop the webcam")
    wait_until(lambda: page.evaluate(ARE_RESOURCES_RELEASED, 1))

    page.evaluate("void (permission = Promise.withResolvers())")
    for action in ("Start", "Stop", "Start", "Stop", "Start"):
        session.click_button(f"{action} the webcam")
    page.get_by_role("link", name="People").click()
    page.evaluate("permission.resolve()")
    wait_until(lambda: page.evaluate(ARE_RESOURCES_RELEASED, 4))
    assert page.evaluate("sockets.length") == 1
    expect(page.locator(".toast.error")).to_have_count(0)
