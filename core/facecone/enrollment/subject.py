"""Finds the subject of a set of photos, face crops or clips: the one person that they are of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache

from facecone.arrays import FaceSet
from facecone.enrollment.face_choice import FaceChoice, FaceSelector, format_boxes
from facecone.enrollment.face_selection import select_diverse_faces
from facecone.enrollment.observation_reader import NamedSource, ObservationReader, Rejection
from facecone.enrollment.subject_selection import (
    Observation,
    find_weak_matches,
    is_clearly_one_person,
    select_known_person,
    select_main_person,
)
from facecone.errors import InvalidInputError
from facecone.faces import Face, Model, ModelCard, make_face_set
from facecone.faces.photo_search import MIRROR_QUALITY_THRESHOLD
from facecone.search import Calibration
from facecone.search.normalization import EmbeddingNormalizer

__all__ = [
    "MIN_ENROLLMENT_QUALITY",
    "FaceChoice",
    "Rejection",
    "Subject",
    "find_subject",
    "select_diverse_faces",
]

MIN_ENROLLMENT_QUALITY = 0.25
"""A face of lower quality is not enrolled."""
MAX_FACES_PER_CLIP = 8


@dataclass(frozen=True)
class Subject:
    """One person's faces, and the files that did not contribute any."""

    faces: list[tuple[int, Face]]
    """Pairs of file index and face."""
    rejected: list[Rejection]
    warnings: list[str] = field(default_factory=list)
    """Problems with files that were still usable, such as a damaged clip."""
    face_choices: list[FaceChoice] = field(default_factory=list)
    """The faces of each enrolled photo that has several, by file and then by descending size."""

    def build_face_set(self) -> FaceSet:
        return make_face_set([face for _, face in self.faces])


def find_subject(
    model: Model,
    files: Iterable[NamedSource],
    *,
    is_enrollment: bool,
    known: FaceSet | None = None,
    face_index: int | None = None,
    face_box: Sequence[float] | None = None,
) -> Subject:
    """Return the person who recurs across `files`, or else the one who clearly dominates them.

    Args:
        is_enrollment: If True, an unusable file is rejected, and the other files are still used. If
            False, the files are one probe track of any quality, and an unreadable one is an error.
        known: The subject's enrolled faces. If set, only faces that match these are selected.
        face_index: Selects a face of the only photo in `files`. The largest face has index 0.
        face_box: Selects a face of the only photo by (x0, y0, x1, y1), in pixels.

    Raises:
        InvalidInputError: If no file is usable, or the files have no clear subject;
            `bad_face_choice`, if `face_index` or `face_box` is invalid or selects no face.
    """
    files = list(files)
    has_choice = face_index is not None or face_box is not None
    selector = FaceSelector(face_index, face_box) if has_choice else None
    if selector and len(files) > 1:
        detail = f"{selector} applies to exactly one photo, not to {len(files)} files"
        raise InvalidInputError("bad_face_choice", detail)
    dominant_only = len(files) == 1 and known is None
    reader = ObservationReader(model, files, is_enrollment, dominant_only, selector)
    observations = _collect_observations(reader, has_known_faces=known is not None)
    if not observations:
        raise _build_no_usable_file_error(list(reader.rejections.values()))
    file_indexes = sorted({observation.file_index for observation in observations})
    if known is None:
        selected = select_main_person(
            observations, model.card, tolerate_poor_faces=not is_enrollment
        )
    else:
        selected = select_known_person(observations, known, model.card)
    if not selected:
        names = _join_truncated(list(dict.fromkeys(map(reader.get_name, file_indexes))))
        if known is not None:
            raise InvalidInputError(
                "other_person",
                f"Nobody in {names} looks like this person. If it is the same person, "
                "enroll it as a new person and merge the two",
            )
        advice = "crop to one face, or add a photo of that person alone"
        if is_enrollment and len(files) == 1 and (boxes := reader.photo_boxes.get(0)):
            advice += f", or select one by face_index or face_box ({format_boxes(boxes)})"
        raise InvalidInputError(
            "ambiguous_subject" if is_enrollment else "several_people",
            f"Several people are in {names}, and none is clearly the subject: {advice}",
        )
    indexed_faces: list[tuple[int, Face]] = []
    for index in file_indexes:
        faces = [*observation.faces for observation in selected if observation.file_index == index]
        if not faces:
            predicate = "does not look like the person in the other files"
            reader.reject_file(index, "other_person", predicate)
        elif index in reader.clip_indexes:
            faces = select_diverse_faces(faces, MAX_FACES_PER_CLIP)
            faces = [_reembed_with_mirror(model, face, is_enrollment) for face in faces]
        indexed_faces += [(index, face) for face in faces]
    weak_match_warnings = [
        f"{reader.get_name(index)} looks little like this person's other faces: "
        "check that it is them"
        for index in (find_weak_matches(selected, known, model.card) if is_enrollment else ())
    ]
    rejections = [reader.rejections[index] for index in sorted(reader.rejections)]
    face_choices, choice_warnings = _list_face_choices(reader, selected if is_enrollment else [])
    warnings = reader.warnings + weak_match_warnings + choice_warnings
    return Subject(indexed_faces, rejections, warnings, face_choices)


def _collect_observations(reader: ObservationReader, has_known_faces: bool) -> list[Observation]:
    """Return the usable observations, with bystanders only if one of them could be the subject."""
    in_files = [_filter_by_quality(reader, in_file) for in_file in reader.read_observations()]
    observations = [*in_file for in_file in in_files]
    if not reader.deferred_bystanders or (
        not has_known_faces and is_clearly_one_person(observations, reader.model.card)
    ):
        return observations
    observations = []
    for in_file in filter(None, in_files):
        deferred = reader.deferred_bystanders.get(in_file[0].file_index, ())
        observations += _filter_by_quality(reader, [*in_file, *(observe() for observe in deferred)])
    return observations


def _list_face_choices(
    reader: ObservationReader, selected: list[Observation]
) -> tuple[list[FaceChoice], list[str]]:
    """Return the faces of the photos that have several, and a warning per automatic choice."""
    choices, warnings = [], []
    for observation in selected:
        name, chosen_index = reader.get_name(observation.file_index), observation.face_index
        if len(boxes := reader.photo_boxes.get(observation.file_index, [])) < 2:
            continue
        choices += [
            FaceChoice(name, index, box, index == chosen_index) for index, box in enumerate(boxes)
        ]
        if not reader.selector:
            warnings.append(
                f"{name} has {len(boxes)} faces ({format_boxes(boxes)}), and face {chosen_index} "
                "was enrolled. For another, enroll this file alone with face_index or face_box"
            )
    return choices, warnings


def _filter_by_quality(reader: ObservationReader, in_file: list[Observation]) -> list[Observation]:
    """Keep the enrollable faces of one file's observations, which are ordered by prominence."""
    if not reader.is_enrollment:
        return in_file
    normalize = _load_normalizer(reader.model.card)
    predicates: dict[str, Callable[[Face], bool]] = {
        "shows a face too small, blurred or turned away to enroll": (
            lambda face: face.quality >= MIN_ENROLLMENT_QUALITY
        ),
        "shows an unrecognizable face: blurred, rotated, noisy, covered or not a real face": (
            lambda face: bool(normalize(make_face_set([face])).is_recognizable[0])
        ),
    }
    for message, is_usable in predicates.items():
        in_file = [observation.filter_faces(is_usable) for observation in in_file]
        # Reject the whole file, or a sharp bystander would be enrolled instead of the subject.
        if not in_file[0].faces:
            reader.reject_file(in_file[0].file_index, "poor_face", message)
            return []
    return [observation for observation in in_file if observation.faces]


@cache
def _load_normalizer(card: ModelCard) -> EmbeddingNormalizer:
    return EmbeddingNormalizer(Calibration.from_card(card))


def _reembed_with_mirror(model: Model, face: Face, is_enrollment: bool) -> Face:
    """Add the mirror image, which the tracker omits, under the same rule as for a photo's face."""
    if not is_enrollment and face.quality >= MIRROR_QUALITY_THRESHOLD:
        return face
    try:
        return model.reembed_face(face, mirror=True, is_enrollment=is_enrollment)
    except InvalidInputError:
        return face


def _build_no_usable_file_error(rejections: list[Rejection]) -> InvalidInputError:
    if not rejections:
        return InvalidInputError("no_files", "files is empty: pass at least one photo or clip")
    details = [rejection.detail for rejection in rejections]
    return InvalidInputError(rejections[0].code, _join_truncated(details, "; "))


def _join_truncated(items: list[str], separator: str = ", ") -> str:
    suffix = f" and {len(items) - 3} more" if len(items) > 3 else ""
    return separator.join(items[:3]) + suffix
