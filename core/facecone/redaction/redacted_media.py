"""Redacts one photo or video, in two passes: the analysis of all frames, and then the encoding."""

from collections.abc import Callable, Iterator
from pathlib import Path

from facecone.arrays import Image
from facecone.errors import InvalidInputError
from facecone.faces import Model
from facecone.faces.model_card import ModelCard
from facecone.media import Frame, Media
from facecone.media.audio import read_media_audio
from facecone.media.video_writer import OutputVideoStream, write_photo, write_video
from facecone.redaction.dense_tracker import DenseTracker
from facecone.redaction.frame_search import search_frames
from facecone.redaction.masks import FrameMasks
from facecone.redaction.obscuring import obscure_regions
from facecone.redaction.search_passes import PHOTO_PASSES, VIDEO_PASSES
from facecone.redaction.tracklets import FootageAnalysis, collect_tracklets

_ANALYSIS_PERCENT = 70


class Redactor:
    """Reads the first-ranked video stream of `media`, which is the open file at `source`.

    Args:
        on_progress: Called with the completed percentage, and 100.

    Raises:
        InvalidInputError: `unsupported_model`, if `model` has no detection network. Either pass
            raises `damaged_media`, because a face that is decoded wrongly may go undetected.
    """

    def __init__(
        self,
        model: Model,
        media: Media,
        source: Path,
        on_progress: Callable[[int, int], None] = lambda percent, total: None,
    ) -> None:
        check_model_supported(model.card)
        self._model, self._media, self._source = model, media, source
        self._on_progress = on_progress

    def analyze_frames(self, should_embed: bool) -> FootageAnalysis:
        """Locate every face. `should_embed` also samples the embeddings that a policy needs."""
        detector, frames = self._model.detector, self._read_frames(0, _ANALYSIS_PERCENT)
        passes = PHOTO_PASSES if self._media.is_photo else VIDEO_PASSES
        tracked_frames = DenseTracker(detector).track_frames(
            search_frames(detector, frames, passes)
        )
        return collect_tracklets(tracked_frames, self._model if should_embed else None)

    def write_copy(self, target: Path, masks: FrameMasks) -> None:
        """Encode the obscured frames and the audio. After an error, discard `target`."""
        frames = self._obscure_frames(masks)
        if self._media.is_photo:
            [(_, image)] = frames
            write_photo(target, image)
        else:
            video = OutputVideoStream.from_media(self._media, frames, preset="superfast")
            write_video(target, [video], read_media_audio(self._media, self._source))
        self._on_progress(100, 100)

    def _obscure_frames(self, masks: FrameMasks) -> Iterator[tuple[float, Image]]:
        frame_count = 0
        for frame_count, frame in enumerate(self._read_frames(_ANALYSIS_PERCENT, 100), 1):
            if frame_count > masks.frame_count:
                break
            yield frame.time, obscure_regions(frame.image, masks.get_regions(frame_count - 1))
        if frame_count != masks.frame_count:
            raise InvalidInputError(
                "damaged_media", f"{self._source.name} changed while it was read"
            )

    def _read_frames(self, start_percent: int, end_percent: int) -> Iterator[Frame]:
        media = self._media
        for frame in media.read_frames():
            self._check_undamaged()
            fraction = min(frame.time / media.duration, 1) if media.duration else 0
            self._on_progress(int(start_percent + fraction * (end_percent - start_percent)), 100)
            yield frame
        self._check_undamaged()

    def _check_undamaged(self) -> None:
        if warnings := self._media.warnings:
            detail = f"{warnings[0]}. To redact its readable part, re-encode it with ffmpeg first"
            raise InvalidInputError("damaged_media", detail)


def check_model_supported(card: ModelCard) -> None:
    """Raise `unsupported_model` for `classic`, whose detector misses most turned or small faces."""
    if card.embedder is None:
        detail = (
            f"The model {card.name} misses too many faces for redaction: "
            "switch the gallery with facecone reindex --model sface"
        )
        raise InvalidInputError("unsupported_model", detail)
