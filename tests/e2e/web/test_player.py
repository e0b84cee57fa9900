import hashlib
import json
import re

import av
from playwright.sync_api import expect

from tests.e2e.web.inputs import NAMES
from tests.support.api_client import (
    assert_success,
    make_photo_uploads,
    run_command,
    wait_until,
    write_clip,
)
from tests.support.numbered_clips import read_frame_index, write_numbered_clip

READ_PIXEL_ROW = """(video) => {
    const context = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    context.drawImage(video, 0, 0);
    const { data } = context.getImageData(0, 9, video.videoWidth, 1);
    return [...data.filter((_, index) => index % 4 === 1)];
}"""
COMPUTE_DIGESTS = """async (sizes) => {
    const { computeSha256 } = await import("/static/scan/sha256.js");
    const { signal } = new AbortController();
    const createBlob = (size) => new Blob([new Uint8Array(size).map((_, index) => index % 251)]);
    return Promise.all(sizes.map((size) => computeSha256(createBlob(size), signal, () => {})));
}"""
HAS_VIDEO_TIME = """(time) => {
    const video = document.querySelector("video");
    return video?.readyState >= 2 && !video.seeking && Math.abs(video.currentTime - time) < 0.01;
}"""


def wait_for_video_time(page, seconds):
    wait_until(lambda: page.evaluate(HAS_VIDEO_TIME, seconds), timeout=30)


def wait_for_frame(page, expected_index):
    video = page.locator("video")
    expect(video).to_have_js_property("readyState", 4)
    wait_until(lambda: read_frame_index(video.evaluate(READ_PIXEL_ROW)) == expected_index, 30)


def shift_timestamps(source, target, seconds):
    with av.open(source) as reader, av.open(target, "w") as writer:
        stream = writer.add_stream_from_template(reader.streams.video[0])
        for packet in filter(lambda packet: packet.size, reader.demux()):
            offset = int(seconds / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
            writer.mux(packet)
    return target


def test_dropped_original_is_verified_named_and_kept_at_its_position(session, server, tmp_path):
    server.enroll("Ada", 1)
    other_path = write_clip(tmp_path / "other.mp4", (7,), (1,), numbers=(6, 7))
    path = shift_timestamps(other_path, tmp_path / "late.mkv", 100)
    scan = server.scan(path)
    page = session.open_page(f"/scans?id={scan['id']}&track={scan['tracks'][1]['id']}")
    page.get_by_label("Drop the original").set_input_files(other_path)
    expect(page.get_by_role("alert")).to_contain_text("other.mp4 is not the file that was scanned")
    expect(page.locator("video")).to_have_count(0)
    session.check_layout("scan-other-file")
    page.get_by_label("Drop the original").set_input_files(path)
    wait_for_video_time(page, 102)
    expect(page.locator(".box")).to_have_text(["Ada"])
    assert not assert_success(server.get(f"scans/{scan['id']}"))["kept_upload"]

    page.get_by_label("Tracks", exact=True).press("ArrowDown")
    expect(page).to_have_url(re.compile(f"track={scan['tracks'][0]['id']}$"))
    page.locator("video").evaluate("video => { video.currentTime = 101; }")
    session.click_button("This is…")
    page.get_by_label("Name", exact=True).fill(NAMES[0])
    page.get_by_role("button", name="New person").click()
    expect(page.locator(".box")).to_have_text([NAMES[0]])
    wait_for_video_time(page, 101)
    session.click_button("Undo")
    expect(page.locator(".box")).to_have_text(["Unknown"])
    wait_for_video_time(page, 101)

    session.click_button("Keep on the server")
    wait_for_video_time(page, 1)
    page.reload()
    wait_for_video_time(page, 1)
    session.click_button("Remove from the server")
    session.click_button("Remove", "dialog")
    expect(page.get_by_label("Drop the original")).to_be_attached()
    assert not assert_success(server.get(f"scans/{scan['id']}"))["kept_upload"]

    _, (name, content) = make_photo_uploads(1, 9)[0]
    photo = server.post("scans?wait=true&keep=true", files={"file": (name, content)})
    session.open_page(f"/scans?id={assert_success(photo)['id']}")
    session.click_button("Ada")
    expect(page.locator(".details h2, .box")).to_have_text(["Ada", "Ada"])

    sizes = [0, 55, 56, 64, 2**21 + 70]  # around the padding, block and chunk boundaries
    pattern = bytes(range(251)) * 10_000
    expected_digests = [hashlib.sha256(pattern[:size]).hexdigest() for size in sizes]
    assert page.evaluate(COMPUTE_DIGESTS, sizes) == expected_digests


def test_link_opens_its_frame_in_local_files_originals_and_proxies(session, server, tmp_path):
    (library := tmp_path / "library").mkdir()
    paths = [
        write_numbered_clip(library / "a.avi", audio_codec="pcm_s16le"),
        write_numbered_clip(library / "b.mp4"),
    ]
    assert run_command("library", "add", library).exit_code == 0
    avi_scan, mp4_scan = json.loads(run_command("scan", *paths, "--json").stdout)
    page = session.open_page(f"/scans?id={avi_scan['id']}&t={avi_scan['first_frame_time'] + 1.5}")
    wait_for_frame(page, 37)
    page.route("**/original", lambda route: route.fulfill(body="undecodable"))
    session.open_page(f"/scans?id={mp4_scan['id']}&t=1.5")
    expect(page.locator("video")).to_have_attribute("src", re.compile("/proxy$"))
    wait_for_frame(page, 37)

    for name, options in {
        "audio.mp4": {"video_delay": 10},
        "silent.mp4": {"audio_codec": None},
    }.items():
        path = write_numbered_clip(tmp_path / name, start=2500, frame_count=200, **options)
        scan = server.scan(path)
        session.open_page(f"/scans?id={scan['id']}&t={scan['first_frame_time'] + 7:.3f}")
        page.get_by_label("Drop the original").set_input_files(path)
        wait_for_frame(page, 175)


def test_running_scan_polls_new_tracks_survives_outage_and_zooms(session, server, tmp_path):
    path = write_clip(tmp_path / "a.mp4", (1,), numbers=(6,))
    scan = server.scan(path)
    [track] = scan["tracks"]
    tracks = [
        track | {"id": str(index + 1), "start": 10 + index, "end": 10.5 + index}
        for index in range(5000)
    ]
    state = {"state": "running", "progress": 0.25, "duration": 5010}
    requested_ids, is_online = [], True

    def respond_with_scan(route):
        if not is_online:
            return route.abort()
        requested_ids.append(after_id := int(route.request.url.partition("=")[2] or 0))
        new_tracks = tracks[after_id : int(state["progress"] * len(tracks))]
        return route.fulfill(json=scan | state | {"tracks": new_tracks})

    page = session.page
    page.route(re.compile(r"/v1/.*/scans/\d+(\?|$)"), respond_with_scan)
    page.route(
        "**/tracks/*",
        lambda route: route.fulfill(json=track | {"face_ids": [], "boxes": [[0, *track["box"]]]}),
    )
    session.open_page(f"/scans?id={scan['id']}&t=1")
    page.get_by_label("Drop the original").set_input_files(path)
    wait_for_video_time(page, 1)
    video = page.locator("video").element_handle()
    page.get_by_role("button", name="Cancel").hover()
    page.mouse.down()
    state["progress"] = 0.5
    expect(page.get_by_text("2,500 tracks")).to_be_visible()
    page.mouse.up()
    expect(page.get_by_role("dialog")).to_contain_text("Cancel this scan?")
    page.keyboard.press("Escape")
    session.expected_errors.append("ERR_FAILED")
    is_online = False
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    is_online, state["progress"] = True, 1
    expect(page.get_by_text("5,000 tracks")).to_be_visible()
    assert requested_ids.count(0) == 1
    state["state"] = "done"
    expect(page.get_by_role("button", name="Export")).to_be_visible()
    assert video.evaluate("video => video.isConnected && Math.round(video.currentTime)") == 1

    page.reload()
    bars, viewport = page.locator(".track-bar"), page.get_by_label("Tracks", exact=True)
    expect(page.locator(".lane path")).to_have_attribute("d", re.compile("^M"))
    expect(bars).to_have_count(0)
    page.locator(".lane-tracks").click()
    expect(page).to_have_url(re.compile(r"track=2[45]\d\d&t=2[45]\d\d$"))
    viewport.press("End")
    for _ in range(6):
        viewport.press("+")
    session.click_button("Zoom in")
    expect(page.get_by_role("button", name="01:23:29 to")).to_have_attribute("aria-pressed", "true")
    session.check_layout("scan-zoomed")
    expect(page.get_by_role("button", name="01:23:19 to")).to_be_in_viewport()
    assert bars.count() < 60
    width = viewport.evaluate("element => element.scrollWidth")
    viewport.dispatch_event("wheel", {"deltaY": 100, "ctrlKey": True})
    assert viewport.evaluate("element => element.scrollWidth") < 0.7 * width
    session.click_button("Fit the whole video")
    expect(bars).to_have_count(1)
