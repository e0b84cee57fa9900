"""Writes tiny videos with a chosen frame rate, timestamps and container tags."""

from fractions import Fraction

import av
import numpy as np

_SAMPLE_RATE = 8000


def write_tagged_video(path, rate=25, frame_indices=range(15), audio_start=None, **tags):
    """Write a gray frame at each `frame_indices / rate`, and 1 s of silence at `audio_start`."""
    options = {"movflags": "use_metadata_tags"} if path.suffix == ".mov" else {}
    with av.open(str(path), "w", options=options) as container:
        container.metadata.update(tags)
        stream = container.add_stream("mpeg2video" if path.suffix == ".mxf" else "libx264", rate)
        stream.cctx.width = stream.cctx.height = 32
        if audio_start is not None:
            audio = container.add_stream("pcm_s16le", _SAMPLE_RATE, layout="mono")
            samples = np.zeros((1, _SAMPLE_RATE), np.int16)
            frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
            frame.rate, frame.pts = _SAMPLE_RATE, round(audio_start * _SAMPLE_RATE)
            container.mux(audio.encode(frame))
        for index in frame_indices:
            frame = av.VideoFrame.from_ndarray(np.full((32, 32, 3), 128, np.uint8), "rgb24")
            frame.pts, frame.time_base = index, 1 / Fraction(rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
