"""Every source has a white flash and a tone during the first 0.2 s of each second."""

import subprocess
from fractions import Fraction

import av
import numpy as np
import pytest

from facecone.media import video
from facecone.media.audio_spans import read_audio_spans
from facecone.media.concatenation import VideoSegment, concatenate_segments
from tests.support.servers import find_program

SOURCES = {
    "stereo.mp4": ("64x36", "30000/1001", 44_100, "-ac 2 -c:a aac"),
    "surround.mkv": ("48x48", "25", 48_000, "-ac 6 -c:a ac3"),
    "broadcast.ts": ("64x36", "60000/1001", 32_000, "-ac 2 -c:a mp2"),
    "mono.mov": ("36x64", "50", 8_000, "-c:a pcm_s16le"),
    "silent.mp4": ("64x36", "25", 8_000, "-an"),
}
SOURCE_SECONDS = 9
OUTPUT_RATE = Fraction(30_000, 1_001)


@pytest.fixture(scope="module")
def source_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("flashes")
    for name, (size, frame_rate, sample_rate, audio_options) in SOURCES.items():
        flash = "drawbox=t=fill:c=white:enable='lt(mod(t+0.002,1),0.2)'"
        tone = "'0.5*sin(2*PI*1000*t)*lt(mod(t,1),0.2)'"
        arguments = (
            f"-v error -f lavfi -i color=0x404040:{size}:{frame_rate},{flash} "
            f"-f lavfi -i aevalsrc={tone}:s={sample_rate} -t {SOURCE_SECONDS} "
            f"-c:v libx264 -preset veryfast -g 25 {audio_options}"
        )
        subprocess.run([find_program("ffmpeg"), *arguments.split(), directory / name], check=True)
    return [directory / name for name in SOURCES]


def read_images(path):
    with av.open(path) as container:
        return np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])


def find_tone_onsets(path):
    with av.open(path) as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])
    loud_times = np.flatnonzero(np.abs(samples) > 0.1) / 48_000
    return loud_times[np.diff(loud_times, prepend=-1) > 0.1]


def test_concatenation_keeps_tones_on_flashes_over_many_cuts(source_paths, tmp_path):
    # 0.55 s is 16.48 output frames, so the rounding errors of 80 cuts would add up to 1.3 s.
    segments = [
        VideoSegment(path, second - 0.25, second + 0.3)
        for path in 2 * source_paths
        for second in range(1, SOURCE_SECONDS)
    ]
    target = tmp_path / "reel.mp4"

    assert concatenate_segments(segments, target, (64, 36), OUTPUT_RATE) == []

    images = read_images(target)
    assert images.shape == (16 * len(segments), 36, 64)
    is_flash = images[:, 18, 32] > 160
    flash_times = (np.flatnonzero(is_flash[1:] & ~is_flash[:-1]) + 1) / float(OUTPUT_RATE)
    expected_times = np.arange(len(segments)) * 16 / float(OUTPUT_RATE) + 0.25
    assert flash_times == pytest.approx(expected_times, abs=0.045)
    has_audio = np.array([segment.path.name != "silent.mp4" for segment in segments])
    tone_times = find_tone_onsets(target)
    assert tone_times == pytest.approx(flash_times[has_audio], abs=float(1 / OUTPUT_RATE))
    is_mp4 = np.array([segment.path.suffix in (".mp4", ".mov") for segment in segments])
    expected_tone_times = expected_times[has_audio & is_mp4]
    assert tone_times[is_mp4[has_audio]] == pytest.approx(expected_tone_times, abs=0.002)


def test_concatenation_rotates_and_letterboxes_each_source(source_paths, tmp_path):
    rotated_path, target = tmp_path / "rotated.mp4", tmp_path / "reel.mp4"
    arguments = ["-i", source_paths[0], "-c", "copy", "-metadata:s:v", "rotate=90", rotated_path]
    subprocess.run([find_program("ffmpeg"), "-v", "error", *arguments], check=True)
    paths = [source_paths[0], source_paths[1], rotated_path]

    concatenate_segments([VideoSegment(p, 1, 1.04) for p in paths], target, (128, 72), Fraction(25))

    assert (read_images(target)[:, 36] > 128).sum(axis=1).tolist() == [128, 72, 40]


def test_audio_spans_use_first_two_channels_of_multitrack_audio(tmp_path):
    samples = np.tile(np.arange(1, 10, dtype="<i2") * 1_024, 48_000)
    arguments = f"-v error -f s16le -ar 48000 -ac 9 -i - -c copy {tmp_path / 'nine.mkv'}"
    subprocess.run(
        [find_program("ffmpeg"), *arguments.split()], input=samples.tobytes(), check=True
    )

    stereo_samples = np.hstack(list(read_audio_spans(tmp_path / "nine.mkv", [(0.5, 100)])))

    assert stereo_samples.tolist() == [[1 / 32] * 100, [2 / 32] * 100]


def test_concatenation_seeks_instead_of_decoding_earlier_frames(
    source_paths, tmp_path, monkeypatch
):
    packets, decode_packet = [], video.Video._decode_packet
    monkeypatch.setattr(
        video.Video,
        "_decode_packet",
        lambda self, packet: packets.append(packet) or decode_packet(self, packet),
    )

    segments = [VideoSegment(source_paths[0], 8, 8.2)]
    concatenate_segments(segments, tmp_path / "reel.mp4", (64, 36), OUTPUT_RATE)

    assert 6 <= len(packets) < 60  # of 270
