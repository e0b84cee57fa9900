"""Reads photos and clips into observations of the people in them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import starmap

import numpy as np

from facecone.enrollment.face_choice import Box, FaceSelector, format_boxes, round_box
from facecone.enrollment.subject_selection import DOMINANCE_RATIO, Observation, compute_prominence
from facecone.errors import InvalidInputError
from facecone.faces import Model
from facecone.faces.photo_search import PhotoDetection, defer_photo_face, search_photo
from facecone.media import Media, open_media
from facecone.media.loader import MediaSource
lazy from facecone.tracking import track

type NamedSource = tuple[str, MediaSource]
"""A file's name for messages, and its content."""

MAX_PROBE_PHOTOS = 24
"""The number of a probe's photos that are embedded."""
MAX_ENROLLMENT_CANDIDATES, MAX_PROBE_CANDIDATES = 40, 4
"""The number of a photo's faces that are embedded, most prominent first."""
MAX_CLIP_CANDIDATES = 40
STREAM_SAMPLE_SECONDS = 3.0
"""The length of the clip that is taken from a live stream."""


@dataclass(frozen=True)
class Rejection:
    """A file that was not used, with the error code and message that say why."""

    file: str
    code: str
    detail: str


@dataclass(frozen=True)
class _Candidate:
    """A face that could be the subject's, with its index in `ObservationReader.photo_boxes`."""

    face_index: int
    face: PhotoDetection

    @property
    def prominence(self) -> float:
        return compute_prominence(self.face.detection.box, self.face.image.shape[1::-1])


@dataclass
class ObservationReader:
    """Reads `files` into observations, and records the files that yield none."""

    model: Model
    files: list[NamedSource]
    is_enrollment: bool
    dominant_only: bool
    """Whether only a dominant face can be the subject, because there are no faces to compare."""
    selector: FaceSelector | None = None
    """The caller's choice of a face, if `files` is one photo."""
    rejections: dict[int, Rejection] = field(default_factory=dict)
    """By file index."""
    warnings: list[str] = field(default_factory=list)
    clip_indexes: set[int] = field(default_factory=set)
    photo_boxes: dict[int, list[Box]] = field(default_factory=dict)
    """By file index, the boxes of all detected faces, by descending size."""
    deferred_bystanders: dict[int, list[Callable[[], Observation]]] = field(default_factory=dict)
    """By file index, functions that embed the faces beside a photo's dominant face."""

    def get_name(self, file_index: int) -> str:
        return self.files[file_index][0]

    def reject_file(self, file_index: int, code: str, predicate: str) -> None:
        """Record a rejection, whose message is the file's name followed by `predicate`."""
        name = self.get_name(file_index)
        self.rejections[file_index] = Rejection(name, code, f"{name} {predicate}")

    def read_observations(self) -> Iterator[list[Observation]]:
        """Yield the observations of each file that has any, most prominent first.

        If a photo has a dominant face, its other faces go to `deferred_bystanders` instead.
        A long probe is divided into batches of files, and only the best photo of each is embedded.

        Raises:
            InvalidInputError: If a probe's file is unreadable. Enrollment rejects such a file.
        """
        file_count = len(self.files)
        batch_size = 1 if self.is_enrollment else max(1, math.ceil(file_count / MAX_PROBE_PHOTOS))
        for start in range(0, file_count, batch_size):
            best_index, best_candidates = start, list[_Candidate]()
            for file_index in range(start, min(start + batch_size, file_count)):
                candidates, observations = self._read_file(file_index)
                if observations:
                    yield observations
                elif candidates and self._is_better_photo(candidates, best_candidates):
                    best_index, best_candidates = file_index, candidates
            if best_candidates:
                yield self._embed_candidates(best_index, best_candidates)

    def _read_file(self, file_index: int) -> tuple[list[_Candidate], list[Observation]]:
        """Return a photo's candidates, which are not yet embedded, or a clip's observations."""
        name, source = self.files[file_index]
        try:
            with open_media(source, name, stream_duration=STREAM_SAMPLE_SECONDS) as media:
                if self.selector and not media.is_photo:
                    detail = f"{self.selector} applies only to a photo, and {name} is a clip"
                    raise InvalidInputError("bad_face_choice", detail)
                candidates = self._detect_candidates(file_index, media) if media.is_photo else []
                observations = [] if media.is_photo else self._track_clip(file_index, media)
                self.warnings += media.warnings
        except InvalidInputError as error:
            if not self.is_enrollment:
                raise
            self.rejections[file_index] = Rejection(name, error.code, error.detail)
            return [], []
        if not candidates and (boxes := self.photo_boxes.get(file_index)):
            predicate = f"has no face at {self.selector}; its faces are {format_boxes(boxes)}"
            self.reject_file(file_index, "bad_face_choice", predicate)
        elif not candidates and not observations:
            self.reject_file(file_index, "no_face", "shows no face")
        return candidates, observations

    def _detect_candidates(self, file_index: int, photo: Media) -> list[_Candidate]:
        """Search the photo until no later stage can change the candidates."""
        # The thumbnail stage saves time only if small faces are irrelevant. Otherwise it serves
        # to reproduce a scan's embeddings, from which enrolled embeddings differ in any case.
        use_thumbnail = self.dominant_only or not self.is_enrollment
        for stage in search_photo(self.model, photo, use_thumbnail):
            candidates = self._select_candidates(file_index, stage.detections)
            is_complete = stage.covers_small_faces or self.dominant_only
            if is_complete and candidates and all(item.face.is_final for item in candidates):
                break
        return candidates

    def _select_candidates(
        self, file_index: int, detections: list[PhotoDetection]
    ) -> list[_Candidate]:
        """Record the boxes, and return the faces that could be the subject's, by prominence."""
        # Later search stages add smaller faces, so an order by size keeps the indexes stable.
        by_size = sorted(detections, key=lambda face: -face.to_source().size)
        boxes = [round_box(face.to_source().box.clip(min=0)) for face in by_size]
        self.photo_boxes[file_index] = boxes
        if self.selector:
            index = self.selector.find_index(boxes)
            return [] if index is None else [_Candidate(index, by_size[index])]
        ranked = sorted(starmap(_Candidate, enumerate(by_size)), key=lambda item: -item.prominence)
        if ranked and self.dominant_only:
            cutoff = ranked[0].prominence / DOMINANCE_RATIO
            ranked = [candidate for candidate in ranked if candidate.prominence > cutoff]
        return ranked[: MAX_ENROLLMENT_CANDIDATES if self.is_enrollment else MAX_PROBE_CANDIDATES]

    def _is_better_photo(self, new: list[_Candidate], best: list[_Candidate]) -> bool:
        """Compare two photos' candidates by the quality of the most prominent face."""
        return not best or self._estimate_quality(new[0]) > self._estimate_quality(best[0])

    def _estimate_quality(self, candidate: _Candidate) -> float:
        return self.model.estimate_quality(candidate.face.image, candidate.face.detection)

    def _embed_candidates(self, file_index: int, candidates: list[_Candidate]) -> list[Observation]:
        deferred = [self._defer_observation(file_index, candidate) for candidate in candidates]
        first, *others = candidates
        if others and first.prominence >= DOMINANCE_RATIO * others[0].prominence:
            deferred, self.deferred_bystanders[file_index] = deferred[:1], deferred[1:]
        return [observe() for observe in deferred]

    def _defer_observation(
        self, file_index: int, candidate: _Candidate
    ) -> Callable[[], Observation]:
        embed_face = defer_photo_face(self.model, candidate.face, self.is_enrollment)
        prominence, face_index = candidate.prominence, candidate.face_index
        return lambda: Observation(file_index, [embed_face()], prominence, face_index=face_index)

    def _track_clip(self, file_index: int, clip: Media) -> list[Observation]:
        self.clip_indexes.add(file_index)
        observations = []
        for face_track in track(self.model, clip):
            faces, start, end = list(face_track.faces), face_track.start, face_track.end
            prominence = float(np.mean([compute_prominence(face.box, clip.size) for face in faces]))
            # The padding gives a one-frame track, whose duration is 0, a positive weight.
            duration = end - start + 0.2
            observations.append(
                Observation(
                    file_index,
                    faces,
                    prominence * duration,
                    start,
                    end,
                    stream_index=face_track.stream_index,
                )
            )
        observations.sort(key=lambda observation: -observation.prominence)
        return observations[:MAX_CLIP_CANDIDATES]
