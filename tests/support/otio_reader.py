"""Reads timelines with OpenTimelineIO. `otio-python` runs this script, with JSON on stdin.

The input lists [path, nominal EDL frame rate]. Each result lists the clips of the video tracks.
"""

import json
import sys
from fractions import Fraction

import opentimelineio as otio


def use_exact_fcpxml_rates():
    """The adapter truncates frame rates and times to integers, so that it reads 29.97 as 29."""
    adapter = otio.adapters.from_name("fcpx_xml").module()

    def get_frame_rate(document, format_id):
        numerator, denominator = document._format_frame_duration(format_id)
        return Fraction(int(denominator), int(numerator))

    def parse_time(text, frame_rate):
        frame_count = Fraction(text.removesuffix("s")) * frame_rate
        return otio.opentime.RationalTime(float(frame_count), float(frame_rate))

    adapter.FcpxXml._format_frame_rate, adapter.to_rational_time = get_frame_rate, parse_time


def format_range(time_range):
    start = time_range.start_time.value
    return [start, start + time_range.duration.value]


def describe_clip(clip):
    reference = clip.media_reference
    return {
        "name": clip.name,
        "comments": list(clip.metadata.get("cmx_3600", {}).get("comments", [])),
        "url": reference.target_url,
        "rate": clip.source_range.duration.rate,
        "frames": format_range(clip.source_range),
        "available_frames": reference.available_range and format_range(reference.available_range),
        "markers": [[marker.name, *format_range(marker.marked_range)] for marker in clip.markers],
    }


def read_clips(path, edl_rate):
    options = {"rate": edl_rate} if path.endswith(".edl") else {}
    document = otio.adapters.read_from_file(path, **options)
    timelines = [document] if isinstance(document, otio.schema.Timeline) else document
    # A gap has no media reference, so it raises.
    return [describe_clip(clip) for timeline in timelines for clip in timeline.video_tracks()[0]]


if __name__ == "__main__":
    use_exact_fcpxml_rates()
    json.dump([read_clips(*request) for request in json.load(sys.stdin)], sys.stdout)
