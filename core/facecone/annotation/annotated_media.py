"""Encodes the annotated copy of a photo or video."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from facecone.annotation.overlay import Overlay, TrackAnnotation
from facecone.annotation.text_renderer import TextRenderer
from facecone.arrays import Image
from facecone.media import Media, open_media
from facecone.media.audio import read_media_audio
from facecone.media.frame import StreamInfo
from facecone.media.video_writer import (
    PHOTO_SUFFIXES,
    VIDEO_SUFFIXES,
    OutputVideoStream,
    check_output_suffix,
    write_photo,
    write_video,
)

OUTPUT_SUFFIXES = (*VIDEO_SUFFIXES, *PHOTO_SUFFIXES)


def write_annotated_copy(
    source: Path,
    target: Path,
    annotations: Iterable[TrackAnnotation],
    font: Path | None = None,
    on_progress: Callable[[int, int], None] = lambda seconds, total_seconds: None,
) -> list[str]:
    """Write an upright copy of `source` with `annotations`, and return the decoder's warnings.

    Args:
        target: The output path, whose suffix selects the format.
        font: A font file that takes precedence over the system's fonts.
        on_progress: Called with a video's encoded and total duration, in seconds.

    Raises:
        InvalidInputError: `bad_format`, if the suffix does not suit `source`; `bad_font`.
        UnavailableError: `export_failed`, if encoding fails; `no_font`, if a label has no font.
    """
    with ExitStack() as resources:
        media = resources.enter_context(open_media(source))
        check_output_suffix(target, media, source.name)
        renderer, streams = TextRenderer(font), media.list_streams()
        if media.is_photo:
            overlay = Overlay(annotations, media.size, renderer)
            write_photo(target, overlay.annotate_frame(next(media.read_frames())))
            return media.warnings
        overlays: dict[Media, Overlay] = {}
        for stream, stream_annotations in _group_by_stream(annotations, streams).items():
            video = resources.enter_context(open_media(source)) if overlays else media
            video.select_stream(stream.index)
            overlays[video] = Overlay(stream_annotations, video.size, renderer)
        write_video(
            target,
            [
                OutputVideoStream.from_media(video, _annotate_frames(video, overlay))
                for video, overlay in overlays.items()
            ],
            read_media_audio(media, source),
            lambda time: on_progress(int(time), int(media.duration or time) + 1),
        )
        return list(dict.fromkeys([*video.warnings for video in overlays]))


def _group_by_stream(
    annotations: Iterable[TrackAnnotation], streams: list[StreamInfo]
) -> dict[StreamInfo, list[TrackAnnotation]]:
    """Assign each annotation to the stream that its boxes lie in, in that stream's coordinates."""
    groups: dict[StreamInfo, list[TrackAnnotation]] = {stream: [] for stream in streams}
    x_offsets = [stream.x_offset for stream in streams[1:]]
    for annotation in annotations:
        stream = streams[bisect_right(x_offsets, annotation.boxes[0, 1])]
        groups[stream].append(annotation.shift_boxes(-stream.x_offset))
    return groups


def _annotate_frames(media: Media, overlay: Overlay) -> Iterator[tuple[float, Image]]:
    return ((frame.time, overlay.annotate_frame(frame)) for frame in media.read_frames())
