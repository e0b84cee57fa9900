import json
import subprocess
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from facecone.annotation import TrackAnnotation, write_annotated_copy
from facecone.annotation.overlay import NAMED_COLOR
from facecone.errors import InvalidInputError
from facecone.media import open_media, read_image
from tests.support.samples import compose_scene, write_video

BOX = 60, 50, 120, 110
VIDEO_INPUT = "-f lavfi -i color=gray:s=320x180:r=10:d=2"


def make_static_annotation(start, end, label="Ada"):
    return TrackAnnotation(label, np.array([[start, *BOX], [end, *BOX]], float))


def run_ffmpeg(path, arguments):
    subprocess.run(["ffmpeg", "-v", "error", *arguments.split(), path], check=True)
    return path


def probe_streams(path):
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_streams", "-of", "json", path]
    result = subprocess.run(command, capture_output=True, check=True)
    assert not result.stderr
    return json.loads(result.stdout)["streams"]


def write_copy(source, *annotations, suffix=".mp4"):
    write_annotated_copy(source, target := source.with_name(f"copy{suffix}"), annotations)
    return target


def read_frames(path):
    with open_media(path) as media:
        return [(frame.time, frame.image) for frame in media.read_frames()]


def has_box_color(image, x, y):
    return np.abs(image[y, x].astype(int) - NAMED_COLOR).max() < 45


def find_audio_onset(path):
    with av.open(str(path)) as container:
        return next(
            frame.time for frame in container.decode(audio=0) if frame.to_ndarray().max() > 0.05
        )


def test_box_is_interpolated_and_drawn_only_during_track(tmp_path):
    source = write_video(tmp_path / "a.mp4", [compose_scene(size=(320, 180))] * 12)
    annotation = TrackAnnotation(
        "Ada", np.array([[0.2, 20, 50, 80, 110], [0.8, 140, 50, 200, 110]])
    )
    frames = read_frames(write_copy(source, annotation))
    is_box_visible = [
        has_box_color(image, 20 * abs(index - 1), 80) for index, (_, image) in enumerate(frames)
    ]
    assert is_box_visible == [2 <= index <= 8 for index in range(12)]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
def test_variable_frame_rate_copy_preserves_timestamps_and_duration(tmp_path, suffix):
    times = [0, 0.03, 0.07, 1.5, 1.51, 4]
    with av.open(str(source := tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("libx264", 2, width=64, height=64)
        stream.cctx.time_base = Fraction(1, 1000)
        for time in times:
            frame = av.VideoFrame.from_ndarray(compose_scene(size=(64, 64)), "bgr24")
            frame.pts = round(time * 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    copy = write_copy(source, suffix=suffix)
    assert [time for time, _ in read_frames(copy)] == pytest.approx(times, abs=0.002)
    with open_media(source) as source_media, open_media(copy) as copy_media:
        assert copy_media.duration == pytest.approx(source_media.duration, abs=0.01)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "aac"), ("a.ts", "mp2"), ("a.avi", "pcm_u8")]
)
def test_all_audio_streams_are_copied_in_sync(tmp_path, name, codec):
    audio_input = "-f lavfi -i sine=d=1,adelay=1000 -map 0 -map 1 -map 1"
    copy = write_copy(run_ffmpeg(tmp_path / name, f"{VIDEO_INPUT} {audio_input} -c:a {codec}"))
    assert [stream["codec_type"] for stream in probe_streams(copy)] == ["video", "audio", "audio"]
    assert find_audio_onset(copy) - read_frames(copy)[0][0] == pytest.approx(1, abs=0.06)


def test_rotated_video_of_odd_size_is_written_upright(tmp_path):
    unrotated = run_ffmpeg(
        tmp_path / "a.mp4", "-f lavfi -i testsrc=s=321x181:d=0.2 -pix_fmt yuv444p"
    )
    with (
        av.open(str(unrotated)) as reader,
        av.open(str(source := tmp_path / "b.mp4"), "w") as writer,
    ):
        stream = writer.add_stream_from_template(reader.streams.video[0])
        stream.set_display_rotation(90)
        for packet in reader.demux():
            if packet.size:
                packet.stream = stream
                writer.mux(packet)
    copy = write_copy(source)
    [stream] = probe_streams(copy)
    assert (stream["width"], stream["height"], stream["pix_fmt"]) == (182, 322, "yuv420p")
    assert cv2.absdiff(read_frames(copy)[0][1][:321, :181], read_frames(source)[0][1]).mean() < 8


def test_boxes_and_audio_survive_mid_stream_format_change(tmp_path):
    segments = [
        run_ffmpeg(
            tmp_path / f"{size}.ts", f"-f lavfi -i color=gray:s={size}:r=10:d=1 {audio_input}"
        )
        for size, audio_input in [
            ("480x360", "-f lavfi -i sine=d=1:r=48000 -c:v libx264"),
            ("180x180", "-f lavfi -i sine=d=1:r=32000 -ac 2 -c:v libx264"),
        ]
    ]
    (source := tmp_path / "a.ts").write_bytes(
        b"".join(segment.read_bytes() for segment in segments)
    )
    copy = write_copy(source, make_static_annotation(0, 9))
    (_, first), *_, (_, last) = read_frames(copy)
    assert first.shape == last.shape == (360, 480, 3)
    assert has_box_color(first, 60, 80) and has_box_color(last, 60 + 2 * 60, 160)
    assert float(probe_streams(copy)[1]["duration"]) == pytest.approx(2, abs=0.15)


def test_boxes_are_drawn_on_their_own_stream_with_any_color_matrix(tmp_path):
    options = "-map 0 -map 0 -bsf:v h264_metadata=matrix_coefficients=10"
    source = run_ffmpeg(tmp_path / "a.mp4", f"{VIDEO_INPUT} {options}")
    annotations = make_static_annotation(0, 0.95), make_static_annotation(1, 2).shift_boxes(320)
    with open_media(write_copy(source, *annotations)) as media:
        for stream_index in 0, 1:
            media.select_stream(stream_index)
            is_box_visible = [has_box_color(frame.image, 60, 80) for frame in media.read_frames()]
            assert is_box_visible == [index // 10 == stream_index for index in range(20)]


@pytest.mark.parametrize("label", ["Ada", "long " * 50])
def test_photo_is_written_as_image_and_rejects_video_suffix(tmp_path, label):
    cv2.imwrite(source := tmp_path / "a.png", compose_scene(size=(201, 151)))
    image = read_image(write_copy(source, make_static_annotation(0, 0, label), suffix=".png"))
    assert image.shape == (151, 201, 3)
    assert has_box_color(image, 60, 80) and not has_box_color(image, 90, 80)
    with pytest.raises(InvalidInputError, match="must end in"):
        write_copy(source, suffix=".mp4")
