"""Lists the faces of an enrollment photo, and resolves the caller's choice among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from facecone.arrays import Vector
from facecone.errors import InvalidInputError
lazy from facecone.tracking.boxes import compute_iou

type Box = tuple[int, int, int, int]
"""(x0, y0, x1, y1), in the pixels of the upright, full-size photo."""


@dataclass(frozen=True)
class FaceChoice:
    """One face of an enrollment photo that has several."""

    file: str
    index: int
    """The value of `face_index` that selects this face. The largest face has index 0."""
    box: Box
    is_chosen: bool


@dataclass(frozen=True)
class FaceSelector:
    """The caller's choice of a face, by exactly one of the two fields."""

    face_index: int | None
    face_box: Sequence[float] | None

    def __post_init__(self) -> None:
        if self.face_box is None:
            return
        if self.face_index is not None:
            raise InvalidInputError("bad_face_choice", "Pass face_index or face_box, not both")
        box = list(self.face_box)
        if (
            len(box) != 4
            or not all(map(math.isfinite, box))
            or box[0] >= box[2]
            or box[1] >= box[3]
        ):
            detail = f"face_box must be x0, y0, x1, y1 with x0 < x1 and y0 < y1, not {box}"
            raise InvalidInputError("bad_face_choice", detail)

    def __str__(self) -> str:
        if self.face_box is None:
            return f"face_index {self.face_index}"
        return f"face_box {list(self.face_box)}"

    def find_index(self, boxes: Sequence[Box]) -> int | None:
        """Return the index of the chosen one of `boxes`, or None if there is no such face.

        `face_box` selects the face with the highest IoU among those whose center it contains.
        """
        if self.face_box is None:
            return self.face_index if self.face_index in range(len(boxes)) else None
        x0, y0, x1, y1 = self.face_box
        ious = {
            index: compute_iou((x0, y0, x1, y1), box)
            for index, box in enumerate(boxes)
            if x0 <= (box[0] + box[2]) / 2 <= x1 and y0 <= (box[1] + box[3]) / 2 <= y1
        }
        return max(ious, key=ious.__getitem__, default=None)


def round_box(box: Vector) -> Box:
    x0, y0, x1, y1 = map(round, box.tolist())
    return x0, y0, x1, y1


def format_boxes(boxes: Sequence[Box]) -> str:
    """Return the indexes and boxes for a message, such as `0: [10, 20, 90, 120]`."""
    return ", ".join(f"{index}: {list(box)}" for index, box in enumerate(boxes))
