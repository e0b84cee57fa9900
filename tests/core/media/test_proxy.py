import av
import numpy as np
import PIL.Image
import pytest

from facecone.media import open_media
from facecone.media.browser_support import probe_browser_support
from facecone.media.proxy import write_proxy
from tests.support.numbered_clips import read_frame_index, write_numbered_clip

CLIPS = [
    # name, options, whether browsers play it, whether its proxy is a remux
    ("plain.mp4", {}, True, True),
    ("silent.mov", {"audio_codec": None}, True, True),
    ("vp8.webm", {"codec": "libvpx", "audio_codec": "libopus"}, True, False),
    ("rotated.mp4", {"rotation": 180}, True, False),
    ("late_start.mp4", {"start": 100}, False, True),
    ("pcm.mov", {"audio_codec": "pcm_s16le"}, False, True),
    ("b_frames.mkv", {}, False, True),
    ("late_start.ts", {"start": 2500, "audio_codec": "mp2"}, False, True),
    ("late_video.ts", {"start": 2500, "video_delay": 10}, False, True),
    ("b_frames.avi", {"audio_codec": "pcm_s16le"}, False, False),
    ("raw.h264", {"audio_codec": None}, False, False),
    ("ten_bits.mp4", {"pix_fmt": "yuv420p10le"}, False, False),
    ("interlaced.ts", {"flags": "+ildct"}, False, False),
    ("mpeg4.mp4", {"codec": "mpeg4", "video_delay": 10}, False, False),
]


def read_keyframe(path):
    with av.open(path) as container:
        return bytes(next(container.demux(video=0)))[-40:]


@pytest.mark.parametrize(("name", "options", "is_playable", "is_remuxed"), CLIPS)
def test_proxy_shows_each_frame_at_its_track_time(tmp_path, name, options, is_playable, is_remuxed):
    source, target = write_numbered_clip(tmp_path / name, **options), tmp_path / "proxy.mp4"
    assert probe_browser_support(source, name).is_playable == is_playable
    assert write_proxy(source, name, target) == []
    with open_media(source) as media:
        expected = {read_frame_index(f.image[9, :, 1]): f.time for f in media.read_frames()}
    with av.open(target) as container:
        codecs = [stream.codec_context.name for stream in container.streams]
        frames = list(container.decode(video=0))
    times = {read_frame_index(f.to_ndarray(format="gray")[9]): f.time for f in frames}
    assert times == pytest.approx(expected, abs=0.002)
    assert len(times) == 50
    assert codecs == (["h264", "aac"] if options.get("audio_codec", "aac") else ["h264"])
    assert (read_keyframe(source) == read_keyframe(target)) == is_remuxed
    content = target.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


def test_proxy_of_joined_transport_streams_omits_the_discontinuity(tmp_path):
    parts = [write_numbered_clip(tmp_path / f"{start}.ts", start=start) for start in (100, 9000)]
    (source := tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    write_proxy(source, source.name, target := tmp_path / "proxy.mp4")
    with open_media(source) as media, av.open(target) as container:
        expected_time = list(media.read_frames())[-1].time
        assert list(container.decode(video=0))[-1].time == pytest.approx(expected_time, abs=0.002)
    assert expected_time < 5


def test_proxy_of_large_video_has_bounded_size(tmp_path):
    source = write_numbered_clip(tmp_path / "wide.ts", frame_count=2, size=(2560, 64))
    write_proxy(source, source.name, target := tmp_path / "proxy.mp4")
    with open_media(target) as media:
        assert media.size == (1280, 32)


@pytest.mark.parametrize(
    ("name", "orientation", "media_type", "is_playable"),
    [
        ("rotated.jpg", 6, "image/jpeg", True),
        ("upright.png", 1, "image/png", True),
        ("rotated.png", 6, "image/png", False),
        ("rotated.tiff", 6, "application/octet-stream", False),
    ],
)
def test_photo_proxy_is_upright_jpeg(tmp_path, name, orientation, media_type, is_playable):
    (exif := PIL.Image.Exif())[0x0112] = orientation
    PIL.Image.fromarray(np.zeros((30, 50, 3), np.uint8)).save(source := tmp_path / name, exif=exif)
    support = probe_browser_support(source, name)
    assert (support.media_type, support.is_playable) == (media_type, is_playable)
    write_proxy(source, name, target := tmp_path / "proxy.jpg")
    with PIL.Image.open(target) as image:
        assert (image.format, image.size) == ("JPEG", (30, 50) if orientation == 6 else (50, 30))
