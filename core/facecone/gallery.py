"""The Python API: an in-memory gallery, which needs no server and no store."""

import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from facecone.arrays import FaceSet
from facecone.enrollment.subject import Rejection, find_subject
from facecone.errors import ConflictError, InvalidInputError, NotFoundError
from facecone.faces import Model, ModelCard, load_model, make_face_set
from facecone.media.loader import DEFAULT_FRAME_RATE, MediaSource, describe_source, open_media
from facecone.pipeline import Pipeline
from facecone.search import DEFAULT_FALSE_NAME_RATE, Calibration, Decision, Searcher, Status
lazy from facecone.gallery_file import EnrolledPerson, GalleryHeader, read_gallery, write_gallery
lazy from facecone.live_scan import LiveScan
lazy from facecone.media.live_stream import LiveStream
lazy from facecone.tracking import Track, track

type FilePath = str | PathLike[str]


@dataclass(frozen=True)
class Match:
    """The identification of one track."""

    status: Status
    """`known`, `unknown` or `unclear`."""
    name: str | None
    """The person's name, if the status is `known`."""
    score: float | None
    """The best candidate's score in 0..1, which is not a probability. None without candidates."""
    threshold: float
    """The score that a name requires."""
    reason: str
    """Why the track has its status, such as `match`, `no_match` or `weak_evidence`."""
    candidates: list[tuple[str, float]]
    """Names and scores, best first."""


class Gallery:
    """Enrolled people, among whom tracks are identified.

    Wherever a method takes a file, it takes anything that `open_media` does.

    Args:
        model: The detector and embedder. By default, `default_model()`.
        false_name_rate: The target FPIR: the fraction of impostors' tracks that may get a name.
    """

    def __init__(
        self, model: Model | None = None, false_name_rate: float = DEFAULT_FALSE_NAME_RATE
    ):
        self.model = model or default_model()
        self.false_name_rate = false_name_rate
        self._people: dict[str, EnrolledPerson] = {}
        self._people_by_id: dict[int, EnrolledPerson] = {}
        self._next_id = 0
        self._searcher = Searcher(calibration_of(self.model.card), self._fetch_faces)

    def enroll(
        self,
        name: str,
        *files: MediaSource,
        allow_duplicate: bool = False,
        face_index: int | None = None,
        face_box: Sequence[float] | None = None,
    ) -> list[Rejection]:
        """Enroll a person from photos or clips, or add faces to the person with this name.

        A photo with several faces emits a warning that lists their indexes and boxes.

        Args:
            face_index: Selects a face of a single photo. The largest face has index 0.
            face_box: Selects a face of a single photo by (x0, y0, x1, y1), in pixels.
            allow_duplicate: Enroll a new person even if their face matches another's, as twins' do.

        Returns:
            The files that were not used, with the reasons.

        Raises:
            FaceconeError: If no file is usable, the files have no clear subject, or a new
                person's face is already enrolled (`duplicate_face`).
        """
        person = self._people.get(name)
        subject = find_subject(
            self.model,
            _name_sources(files),
            is_enrollment=True,
            known=make_face_set(person.faces) if person else None,
            face_index=face_index,
            face_box=face_box,
        )
        if person is None and not allow_duplicate:
            new_faces = subject.build_face_set()
            if (other_id := self._create_pipeline().find_duplicate(new_faces)) is not None:
                other_name = self._people_by_id[other_id].name
                detail = f"The face of {name!r} is already enrolled as {other_name!r}"
                detail += ": for twins, pass allow_duplicate=True"
                raise ConflictError("duplicate_face", detail)
        for warning in subject.warnings:
            warnings.warn(warning, stacklevel=2)
        person = person or EnrolledPerson(self._next_id, name, [])
        faces = person.faces + [face for _, face in subject.faces]
        self._put_people([replace(person, faces=faces)])
        return subject.rejected

    @property
    def names(self) -> list[str]:
        """The enrolled people, in order of enrollment."""
        return list(self._people)

    def remove(self, name: str) -> None:
        """Remove a person with all their faces.

        Raises:
            FaceconeError: `unknown_person`, if nobody has this name.
        """
        if (person := self._people.pop(name, None)) is None:
            raise NotFoundError("unknown_person", f"There is no person {name!r}")
        self._searcher.remove_people([person.id])
        del self._people_by_id[person.id]

    def identify(self, *files: MediaSource) -> Match:
        """Identify the person in one track: frames, face crops or a short clip.

        Raises:
            FaceconeError: If a file is unreadable, or the files show no face or several people.
        """
        subject = find_subject(self.model, _name_sources(files), is_enrollment=False)
        return self._build_match(self._create_pipeline().identify_faces(subject.build_face_set()))

    def scan(
        self,
        file: MediaSource,
        on_progress: Callable[[float], object] | None = None,
        *,
        frame_rate: float = DEFAULT_FRAME_RATE,
    ) -> list[tuple[Track, Match]] | LiveScan[Match]:
        """Track and identify every face in a video or a photo, in order of appearance.

        For a camera's URL, return a `LiveScan`, which yields each track when it ends.

        Args:
            on_progress: Receives the completed fraction of a file. An exception cancels the scan.
            frame_rate: The frames per second of an array with four dimensions.

        Raises:
            FaceconeError: If the file is not a readable photo or video.
        """
        media = open_media(file, frame_rate=frame_rate)
        if isinstance(media, LiveStream):
            return LiveScan(self.model, media, self._create_pipeline(), self._build_match)
        with media:
            tracks = list(track(self.model, media, on_progress=on_progress))
        tracks.sort(key=lambda face_track: face_track.start)
        matches = map(self._build_match, self._create_pipeline().identify_tracks(tracks))
        return list(zip(tracks, matches, strict=True))

    def save(self, path: FilePath) -> None:
        """Write the names, embeddings and face crops to one file, which is replaced atomically."""
        card, people = self.model.card, list(self._people.values())
        header = GalleryHeader(
            model=card.name,
            fingerprint=card.embedding_fingerprint,
            width=card.width,
            false_name_rate=self.false_name_rate,
            person_count=len(people),
        )
        write_gallery(Path(path), header, people)

    @classmethod
    def load(cls, path: FilePath, model: Model | None = None, *, reembed: bool = False) -> Self:
        """Read a gallery that `save` wrote.

        Args:
            model: By default, the model whose name the file records.
            reembed: If `model` is not the one that made the embeddings, embed the crops again.

        Raises:
            FaceconeError: `bad_gallery_file`, if the file is unreadable, damaged or of another
                kind; `wrong_model`, if the model differs; `no_usable_crop`, if re-embedding would
                leave a person without a face.
        """
        header, people = read_gallery(Path(path))
        gallery = cls(model or _load_named_model(header.model), header.false_name_rate)
        card = gallery.model.card
        if card.embedding_fingerprint != header.fingerprint:
            if not reembed:
                raise ConflictError(
                    "wrong_model",
                    f"{path} was saved with the model {header.model} ({header.fingerprint}), not "
                    f"{card.name} ({card.embedding_fingerprint}): pass that model, or reembed=True",
                )
            people = [_reembed_person(gallery.model, person) for person in people]
        gallery._put_people(people)
        return gallery

    def _put_people(self, people: list[EnrolledPerson]) -> None:
        templates = self._searcher.build_templates([make_face_set(p.faces) for p in people])
        for person in people:
            self._people[person.name] = self._people_by_id[person.id] = person
            self._next_id = max(self._next_id, person.id + 1)
        self._searcher.put_templates([person.id for person in people], templates)

    def _fetch_faces(self, person_ids: Sequence[int]) -> dict[int, FaceSet]:
        people = filter(None, map(self._people_by_id.get, person_ids))
        return {person.id: make_face_set(person.faces) for person in people}

    def _create_pipeline(self) -> Pipeline:
        return Pipeline(self._searcher, self.false_name_rate)

    def _build_match(self, decision: Decision) -> Match:
        people = self._people_by_id
        return Match(
            status=decision.status,
            name=None if decision.person is None else people[decision.person].name,
            score=decision.score,
            threshold=decision.threshold,
            reason=decision.reason,
            candidates=[(people[item.person].name, item.score) for item in decision.candidates],
        )


def _name_sources(sources: Sequence[MediaSource]) -> list[tuple[str, MediaSource]]:
    return [(describe_source(source, index), source) for index, source in enumerate(sources)]


def _reembed_person(model: Model, person: EnrolledPerson) -> EnrolledPerson:
    faces = []
    for face in person.faces:
        with suppress(InvalidInputError):
            faces.append(model.reembed_face(face, is_enrollment=True))
    if not faces:
        detail = f"The model {model.card.name} detects no face in the crops of {person.name!r}"
        raise ConflictError("no_usable_crop", detail)
    return replace(person, faces=faces)


def _load_named_model(name: str) -> Model:
    model_directory = os.environ.get("FACECONE_MODEL_DIR")
    return load_model(name, Path(model_directory) if model_directory else None)


def default_model() -> Model:
    """Load `sface`, from the directory that FACECONE_MODEL_DIR names, or else from the hub."""
    return _load_named_model("sface")


def calibration_of(card: ModelCard) -> Calibration:
    """Load the model's calibration or, if it has none, return a conservative generic one."""
    return Calibration.from_card(card)
