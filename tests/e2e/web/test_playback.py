import json

from facecone.media import open_media
from tests.support.api_client import assert_success, run_command, wait_until
from tests.support.numbered_clips import FRAME_RATE, read_frame_index, write_numbered_clip

CLIPS = {
    "plain.mp4": {},
    "rotated.mp4": {"rotation": 180},
    "late_video.mp4": {"video_delay": 10},
    "late_start.mp4": {"start": 100},
    "b_frames.avi": {"audio_codec": "pcm_s16le"},
    "late_start.ts": {"start": 2500, "video_delay": 10, "audio_codec": "mp2"},
}
READ_PIXEL_ROWS = """async ([url, times]) => {
    const video = Object.assign(document.createElement("video"), { src: url, muted: true });
    await video.play();
    video.pause();
    const context = new OffscreenCanvas(video.videoWidth, video.videoHeight).getContext("2d");
    const rows = [];
    for (const time of times) {
        video.currentTime = time;
        await new Promise((resolve) => { video.onseeked = resolve; });
        context.drawImage(video, 0, 0);
        const { data } = context.getImageData(0, 9, video.videoWidth, 1);
        rows.push([...data.filter((_, index) => index % 4 === 1)]);
    }
    return rows;
}"""


def test_browser_seeks_to_the_frame_at_each_track_time(browser, start_server, stack, tmp_path):
    (root := tmp_path / "root").mkdir()
    paths = [write_numbered_clip(root / name, **options) for name, options in CLIPS.items()]
    scans = json.loads(run_command("scan", *paths, "--json").stdout)
    server = start_server(FACECONE_LIBRARY_ROOTS=root)
    page = stack.enter_context(browser.new_page())
    page.goto(server.url)

    def get_playback_url(scan):
        return assert_success(server.get(f"scans/{scan['id']}/playback"))["url"]

    for path, scan in zip(paths, scans, strict=True):
        with open_media(path) as media:
            all_frames = list(media.read_frames())
        frames = [all_frames[index] for index in (37, 11, 12, 48, 0)]
        url = wait_until(lambda scan=scan: get_playback_url(scan))
        times = [frame.time + 0.25 / FRAME_RATE for frame in frames]
        indices = list(map(read_frame_index, page.evaluate(READ_PIXEL_ROWS, [url, times])))
        assert indices == [read_frame_index(frame.image[9, :, 1]) for frame in frames], path.name
