"""Writes an OpenTimelineIO timeline."""

import json
from collections.abc import Sequence

from facecone_service.services.editor_formats.clips import (
    TIMELINE_NAME,
    MediaReference,
    TimelineClip,
)

type _SchemaObject = dict[str, object]


def format_otio(clips: Sequence[TimelineClip]) -> str:
    """The video and audio tracks have the same clips, each at its own frame rate."""
    tracks = [
        _build_item("Track", kind, kind=kind, children=[_build_clip(c, kind) for c in clips])
        for kind in ("Video", "Audio")
    ]
    timeline = _build_object(
        "Timeline",
        name=TIMELINE_NAME,
        metadata={},
        global_start_time=_build_time(0, clips[0].media),
        tracks=_build_item("Stack", "tracks", children=tracks),
    )
    return json.dumps(timeline, ensure_ascii=False) + "\n"


def _build_clip(clip: TimelineClip, track_kind: str) -> _SchemaObject:
    media = clip.media
    reference = _build_object(
        "ExternalReference",
        name=media.name,
        metadata={},
        target_url=media.url,
        available_range=_build_range(media.frames, media),
    )
    markers = [
        _build_object(
            "Marker",
            version=2,
            name=marker.name,
            metadata={},
            color="GREEN",
            marked_range=_build_range(marker.frames, media),
        )
        for marker in (clip.markers if track_kind == "Video" else ())
    ]
    source_range = _build_range(clip.frames, media)
    return _build_item(
        "Clip", clip.name, source_range=source_range, media_reference=reference, markers=markers
    )


def _build_item(schema: str, name: str, /, **fields: object) -> _SchemaObject:
    item = _build_object(schema, name=name, metadata={}, source_range=None, effects=[], markers=[])
    return item | fields


def _build_range(frames: range, media: MediaReference) -> _SchemaObject:
    start_time, duration = _build_time(frames.start, media), _build_time(len(frames), media)
    return _build_object("TimeRange", start_time=start_time, duration=duration)


def _build_time(frame_count: int, media: MediaReference) -> _SchemaObject:
    rate = float(media.rate.frame_rate)
    return _build_object("RationalTime", rate=rate, value=float(frame_count))


def _build_object(schema: str, version: int = 1, **fields: object) -> _SchemaObject:
    return {"OTIO_SCHEMA": f"{schema}.{version}", **fields}
