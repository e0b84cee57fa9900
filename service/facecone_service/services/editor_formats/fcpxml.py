"""Writes Final Cut Pro XML, version 1.8: the last in which an asset has its own `src`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from facecone_service.services.editor_formats.clips import (
    TIMELINE_NAME,
    MediaReference,
    TimelineClip,
)

_PROLOG = '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE fcpxml>\n'
_NONCHARACTERS = re.compile("[\ufffe\uffff]")
"""Names may contain these, which XML cannot represent. They have no control characters."""


def format_fcpxml(clips: Sequence[TimelineClip]) -> str:
    """Each frame rate has its own project, because edits must lie on the project's frames."""
    root = Element("fcpxml", version="1.8")
    resources = SubElement(root, "resources")
    event = SubElement(SubElement(root, "library"), "event", name=TIMELINE_NAME)
    assets = _add_assets(resources, clips)
    clips_by_rate: dict[Fraction, list[TimelineClip]] = defaultdict(list)
    for clip in clips:
        clips_by_rate[clip.media.rate.frame_rate].append(clip)
    for frame_rate, project_clips in clips_by_rate.items():
        project = SubElement(event, "project", name=f"{TIMELINE_NAME} {float(frame_rate):.5g} fps")
        _add_sequence(project, project_clips, assets)
    indent(root)
    return _NONCHARACTERS.sub("\ufffd", f"{_PROLOG}{tostring(root, 'unicode')}\n")


def _add_assets(resources: Element, clips: Sequence[TimelineClip]) -> dict[MediaReference, Element]:
    """Add an `asset` for each file, and a `format` for each size and frame rate."""
    assets, format_ids = {}, dict[tuple[tuple[int, int], Fraction], str]()
    for media in dict.fromkeys(clip.media for clip in clips):
        if (key := (media.size, media.rate.frame_rate)) not in format_ids:
            format_ids[key] = f"r{len(resources) + 1}"
            SubElement(
                resources,
                "format",
                id=format_ids[key],
                frameDuration=_format_time(1, media),
                width=str(media.size[0]),
                height=str(media.size[1]),
            )
        assets[media] = SubElement(
            resources,
            "asset",
            _format_range(media.frames, media),
            id=f"r{len(resources) + 1}",
            name=media.name,
            src=media.url,
            format=format_ids[key],
            hasVideo="1",
            hasAudio="1",
        )
    return assets


def _add_sequence(
    project: Element, clips: Sequence[TimelineClip], assets: dict[MediaReference, Element]
) -> None:
    first_media, offset = clips[0].media, 0
    sequence = SubElement(
        project,
        "sequence",
        format=assets[first_media].attrib["format"],
        duration=_format_time(sum(len(clip.frames) for clip in clips), first_media),
        tcStart="0s",
        tcFormat=_format_mode(first_media),
    )
    spine = SubElement(sequence, "spine")
    for clip in clips:
        element = SubElement(
            spine,
            "asset-clip",
            _format_range(clip.frames, clip.media),
            offset=_format_time(offset, clip.media),
            name=clip.name,
            ref=assets[clip.media].attrib["id"],
            format=assets[clip.media].attrib["format"],
            tcFormat=_format_mode(clip.media),
        )
        for marker in clip.markers:
            SubElement(
                element, "marker", _format_range(marker.frames, clip.media), value=marker.name
            )
        offset += len(clip.frames)


def _format_range(frames: range, media: MediaReference) -> dict[str, str]:
    return {
        "start": _format_time(frames.start, media),
        "duration": _format_time(len(frames), media),
    }


def _format_time(frame_count: int, media: MediaReference) -> str:
    """Return rational seconds, such as `1001/30000s`."""
    frame_rate = media.rate.frame_rate
    return f"{frame_count * frame_rate.denominator}/{frame_rate.numerator}s"


def _format_mode(media: MediaReference) -> str:
    return "DF" if media.rate.is_drop_frame else "NDF"
