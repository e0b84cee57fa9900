import io
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.stream import Disposition

from facecone.errors import InvalidInputError
from facecone.media import Frame, open_media

IMAGE = np.zeros((64, 96, 3), np.uint8)
IMAGE[:32, :32], IMAGE[32:, :32], IMAGE[:, 64:] = (255, 0, 0), (255, 255, 255), (0, 0, 200)
FRAME_TIMES = [index / 10 for index in range(40)]


def encode_video(
    format="mp4",
    times=FRAME_TIMES,
    images=None,
    codec="libx264",
    rate=10,
    configure_stream=None,
    **options,
):
    """Return a video with B-frames. The default images are noisy, so that no packet is tiny."""
    noise = np.random.default_rng(0).integers(0, 256, (len(times), 64, 96, 3), np.uint8)
    images = images or [cv2.addWeighted(IMAGE, 0.95, layer, 0.05, 0) for layer in noise]
    options = {"g": "10", "bf": "2", **options}
    if codec == "libx264":
        options["x264-params"] = "crf=10:bframes=2:b-adapt=0:scenecut=0"
    file = io.BytesIO()
    with av.open(file, "w", format=format) as container:
        stream = container.add_stream(codec, rate, options=options)
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        if configure_stream:
            configure_stream(stream)
        for time, image in zip(times, images, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts, frame.time_base = round(time * rate), Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return file.getvalue()


def read_video(data, start=0.0, **options):
    with open_media(io.BytesIO(data), "clip") as media:
        return media, list(media.read_frames(start, **options))


def approximate_times(frames):
    return pytest.approx([frame.time for frame in frames], abs=0.002)


def compute_mean_error(image, expected):
    assert image.shape == expected.shape
    return np.abs(image.astype(int) - expected).mean()


def get_error_code(source):
    with pytest.raises(InvalidInputError, match="clip") as raised:
        open_media(source if not isinstance(source, bytes) else io.BytesIO(source), "clip")
    return raised.value.code


@pytest.mark.parametrize("start", [0, 1.45, 3.85, 9])
@pytest.mark.parametrize(
    ("format", "codec"),
    [
        *[(name, "libx264") for name in ("mp4", "matroska", "mpegts", "flv", "avi", "h264")],
        ("avi", "mpeg4"),
        ("asf", "mpeg4"),
    ],
)
def test_read_frames_from_any_start_gives_correct_times(format, codec, start):
    media, frames = read_video(encode_video(format, codec=codec), start)
    assert approximate_times(frames) == [time for time in FRAME_TIMES if time >= start]
    assert media.warnings == []


@pytest.mark.parametrize("format", ["mp4", "matroska", "mpegts"])
def test_read_frames_with_variable_rate_and_start_offset_gives_times_from_zero(format):
    times = [0, 0.1, 0.2, 2, 2.1, 5, 5.1, 5.2]
    media, frames = read_video(encode_video(format, [100 + time for time in times]))
    assert approximate_times(frames) == times
    assert media.warnings == []
    assert media.duration is None or media.duration < 6


def test_read_frames_of_spliced_streams_gives_continuous_times_and_original_sizes():
    large_images = [cv2.resize(IMAGE, None, fx=2, fy=2)] * 40
    _, frames = read_video(encode_video("mpegts") + encode_video("mpegts", images=large_images))
    assert approximate_times(frames) == [index / 10 for index in range(80)]
    assert [frames[index].image.shape[:2] for index in (0, -1)] == [(64, 96), (128, 192)]


def test_read_frames_called_again_restarts():
    with open_media(io.BytesIO(encode_video())) as media:
        assert [len(list(media.read_frames(start))) for start in (0, 3, 0)] == [40, 10, 40]


@pytest.mark.parametrize("format", ["mp4", "matroska"])
def test_read_frames_after_seek_into_open_gop_gives_same_pixels_without_warning(format):
    data = encode_video(format, codec="mpeg4")
    _, all_frames = read_video(data)
    with open_media(io.BytesIO(data)) as media:
        for index in 31, 12, 20:
            frames = list(media.read_frames(all_frames[index].time))
            assert np.array_equal([f.image for f in frames], [f.image for f in all_frames[index:]])
        assert media.warnings == []


@pytest.mark.parametrize(
    ("format", "gop_size", "expected"),
    [*[(name, "10", True), (name, "100", False)] for name in ("mp4", "mpegts", "h264")],
)
def test_can_seek_requires_indexed_keyframe_after_first_frame(format, gop_size, expected):
    with open_media(io.BytesIO(encode_video(format, g=gop_size))) as media:
        assert media.can_seek(2.5) == expected
        assert len(list(media.read_frames())) == 40


def test_raw_stream_without_plausible_frame_rate_can_seek():
    data = encode_video("h264", [index / 1000 for index in range(50)], rate=1000)
    _, all_frames = read_video(data)
    start = all_frames[31].time - 0.001
    with open_media(io.BytesIO(data)) as media:
        assert media.can_seek(start)
        images = [frame.image for frame in media.read_frames(start)]
    assert np.array_equal(images, [frame.image for frame in all_frames[31:]])


@pytest.mark.parametrize("edit", ["whole", "spliced", "starts within a GOP"])
@pytest.mark.parametrize(
    ("format", "codec"),
    [
        ("mpegts", "libx264"),
        ("mpegts", "mpeg2video"),
        ("h264", "libx264"),
        ("hevc", "libx265"),
        ("mpeg2video", "mpeg2video"),
        ("m4v", "mpeg4"),
    ],
)
def test_seek_without_container_index_gives_frames_of_sequential_read(format, codec, edit):
    options = {"x265-params": "log-level=none:scenecut=0:crf=10"} if codec == "libx265" else {}
    times = [index / 25 for index in range(50)]
    data = encode_video(format, times, codec=codec, rate=25, **options)
    data = {"whole": data, "spliced": data * 2}.get(edit, data[len(data) // 10 :])
    sequential_media, all_frames = read_video(data)
    with open_media(io.BytesIO(data), "clip") as media:
        for index in 25, 31, len(all_frames) - 5:
            start = all_frames[index].time - 0.001
            assert media.can_seek(start)
            frames = list(media.read_frames(start))
            assert approximate_times(frames) == [frame.time for frame in all_frames[index:]]
            assert np.array_equal([f.image for f in frames], [f.image for f in all_frames[index:]])
        assert media.duration == pytest.approx(len(all_frames) / 25, abs=0.3)
        assert set(media.warnings) <= set(sequential_media.warnings)


@pytest.mark.parametrize(("rate", "skips_frames"), [(30, True), (10, False)])
def test_sparse_read_skips_frames_only_at_high_frame_rate(rate, skips_frames):
    _, frames = read_video(
        encode_video(times=[index / rate for index in range(40)], rate=rate), sparse=True
    )
    assert (len(frames) < 40) == skips_frames
    assert np.diff([frame.time for frame in frames]).max() < 0.17


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_read_frames_applies_rotation_and_mirroring(quarter_turns, is_mirrored):
    def configure_stream(stream):
        stream.set_display_rotation(90 * quarter_turns, hflip=is_mirrored)

    media, (frame,) = read_video(encode_video(times=[0], configure_stream=configure_stream))
    expected = np.rot90(IMAGE, quarter_turns)[:, :: -1 if is_mirrored else 1]
    assert media.size == expected.shape[1::-1]
    assert compute_mean_error(frame.image, expected) < 10
    for box in None, (8, 20, 56, 44):
        thumbnails = [
            source.get_gray_thumbnail((12, 8), box)
            for source in (frame, Frame.from_array(frame.image))
        ]
        assert np.corrcoef([thumbnail.ravel() for thumbnail in thumbnails])[0, 1] > 0.98


def test_read_frames_of_anamorphic_video_gives_square_pixels():
    def configure_stream(stream):
        stream.cctx.sample_aspect_ratio = Fraction(2)

    _, (frame,) = read_video(encode_video(times=[0], configure_stream=configure_stream))
    assert compute_mean_error(frame.image, cv2.resize(IMAGE, (192, 64))) < 10


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_read_frames_follows_change_of_pixel_aspect_ratio(codec):
    def encode_segment(pixel_aspect):
        def configure_stream(stream):
            stream.cctx.sample_aspect_ratio = pixel_aspect

        return encode_video("mpegts", codec=codec, configure_stream=configure_stream)

    data = b"".join(map(encode_segment, [Fraction(1), Fraction(32, 27), Fraction(1)]))
    _, frames = read_video(data)
    assert [frame.image.shape[1] for frame in frames] == [96] * 40 + [114] * 40 + [96] * 40


@pytest.mark.parametrize("matrix", [1, 3, 4, 5, 6, 7, *range(9, 18)])
def test_read_frames_converts_every_color_matrix(matrix):
    def configure_stream(stream):
        stream.cctx.colorspace = matrix

    _, (frame,) = read_video(encode_video(times=[0], configure_stream=configure_stream))
    assert compute_mean_error(frame.image, IMAGE) < 15


def test_read_frames_of_ycgco_video_preserves_colors():
    blue, green, red = IMAGE.transpose(2, 0, 1) / 255
    luma, cg, co = (2 * green + red + blue) / 4, (2 * green - red - blue) / 4, (red - blue) / 2
    planes = np.stack([16 + 219 * luma, 128 + 224 * cg, 128 + 224 * co]).round().astype(np.uint8)
    with av.open(file := io.BytesIO(), "w", format="mp4") as container:
        stream = container.add_stream("libx264", 10, width=96, height=64, pix_fmt="yuv444p")
        stream.cctx.colorspace = 8
        container.mux(
            stream.encode(av.VideoFrame.from_ndarray(planes, "yuv444p")) + stream.encode()
        )
    _, (frame,) = read_video(file.getvalue())
    assert compute_mean_error(frame.image, IMAGE) < 3


@pytest.mark.parametrize("format", ["mp4", "matroska", "mpegts"])
def test_list_streams_orders_by_size_and_omits_single_frame_stream(format):
    with av.open(file := io.BytesIO(), "w", format=format) as container:
        frame_counts = {
            container.add_stream("libx264", 10, width=width, height=64): frame_count
            for width, frame_count in [(320, 1), (64, 3), (96, 5)]
        }
        for stream, frame_count in frame_counts.items():
            for _ in range(frame_count):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(IMAGE, "bgr24")))
            container.mux(stream.encode())
    with open_media(file) as media:
        streams = media.list_streams()
        assert [(stream.index, stream.x_offset) for stream in streams] == [(2, 0), (1, 96)]
        assert all(f"stream {stream.index}" in stream.warning for stream in streams)
        assert [frame.size for frame in media.read_frames()] == [(96, 64)] * 5
        media.select_stream(1)
        assert [frame.size for frame in media.read_frames()] == [(64, 64)] * 3
        assert media.warnings == []


def test_read_frames_of_ten_bit_video_preserves_colors():
    def configure_stream(stream):
        stream.cctx.pix_fmt = "yuv420p10le"

    _, (frame,) = read_video(encode_video(times=[0], configure_stream=configure_stream))
    assert compute_mean_error(frame.image, IMAGE) < 10


def test_read_frames_of_interlaced_video_removes_combing():
    interlaced_image = np.zeros_like(IMAGE)
    interlaced_image[::2] = 200
    _, (frame,) = read_video(encode_video(times=[0], images=[interlaced_image], flags="+ildct"))
    assert frame.image.shape == interlaced_image.shape
    assert frame.image.std() < 5


@pytest.mark.parametrize("format", ["matroska", "avi", "flv", "mpegts"])
def test_read_frames_of_truncated_video_gives_remaining_frames_and_warning(format):
    data = encode_video(format)
    media, frames = read_video(data[: len(data) // 2 + 7])
    assert 10 < len(frames) < 30
    assert "clip is damaged" in media.warnings[0]


def test_read_frames_continues_after_damaged_packets():
    data = bytearray(encode_video())
    data[len(data) // 3 : len(data) // 2] = bytes(len(data) // 2 - len(data) // 3)
    media, frames = read_video(bytes(data))
    assert frames[-1].time == pytest.approx(3.9)
    assert "clip is damaged" in media.warnings[0]


def test_open_media_rejects_mp4_without_index():
    assert get_error_code(encode_video()[:5000]) == "damaged_media"


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_open_media_rejects_playlist_of_other_files(tmp_path, monkeypatch, playlist):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.ts").write_bytes(encode_video("mpegts"))
    (tmp_path / "clip.m3u8").write_text(playlist)
    assert get_error_code(tmp_path / "clip.m3u8") == "not_media"


@pytest.mark.parametrize("has_cover", [False, True])
def test_open_media_rejects_audio_even_with_cover_art(has_cover):
    file = io.BytesIO()
    with av.open(file, "w", format="flac") as container:
        audio = container.add_stream("flac", 8000, layout="mono")
        if has_cover:
            cover = container.add_stream("png", width=96, height=64, pix_fmt="rgb24")
            cover.disposition = Disposition.attached_pic
            container.mux(cover.encode(av.VideoFrame.from_ndarray(IMAGE)) + cover.encode())
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
        silence.sample_rate = 8000
        container.mux(audio.encode(silence) + audio.encode())
    assert get_error_code(file.getvalue()) == "no_video"
