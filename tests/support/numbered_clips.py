"""Clips whose frames show their own index, as vertical bars of one bit each."""

from fractions import Fraction

import av
import numpy as np

BIT_COUNT, FRAME_RATE = 8, 25
_SAMPLE_RATE = 48_000


def write_numbered_clip(
    path,
    codec="libx264",
    audio_codec="aac",
    frame_count=50,
    start=0,
    video_delay=0,
    size=(128, 64),
    rotation=0,
    **options,
):
    """Write the clip. `start` offsets all timestamps, and `video_delay` the video's, in frames."""
    with av.open(str(path), "w") as container:
        pix_fmt = options.pop("pix_fmt", "yuv420p")
        video = container.add_stream(codec, FRAME_RATE, options={"g": "12", **options})
        video.cctx.width, video.cctx.height, video.cctx.pix_fmt = *size, pix_fmt
        if rotation:
            video.set_display_rotation(rotation)
        audio = audio_codec and container.add_stream(audio_codec, _SAMPLE_RATE, layout="mono")
        for index in range(frame_count):
            bits = (index >> np.arange(BIT_COUNT) & 1).repeat(size[0] // BIT_COUNT)
            image = np.tile(255 * bits.astype(np.uint8), (size[1], 1))
            frame = av.VideoFrame.from_ndarray(image, "gray")
            frame.pts, frame.time_base = start + video_delay + index, Fraction(1, FRAME_RATE)
            container.mux(video.encode(frame))
            if audio:
                samples = np.zeros((1, _SAMPLE_RATE // FRAME_RATE), np.int16)
                sound = av.AudioFrame.from_ndarray(samples, "s16", "mono")
                sound.sample_rate, sound.pts = _SAMPLE_RATE, (start + index) * samples.size
                sound.time_base = Fraction(1, _SAMPLE_RATE)
                container.mux(audio.encode(sound))
        for stream in container.streams:
            container.mux(stream.encode())
    return path


def read_frame_index(row):
    """Return the index that one row of gray pixels shows."""
    levels = [row[(2 * bit + 1) * len(row) // (2 * BIT_COUNT)] for bit in range(BIT_COUNT)]
    return sum(1 << bit for bit, level in enumerate(levels) if level > 128)
