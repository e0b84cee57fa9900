"""The closed-set protocols of the two papers that `facecone.sets` implements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from facecone.errors import InvalidInputError

type ClassifierOptions = Mapping[str, Mapping[str, object]]
"""By `--method` name, the estimator parameters that a paper specifies."""


@dataclass(frozen=True)
class PaperProtocol:
    """How one table of a paper splits each person's sets, and describes their faces."""

    methods: ClassifierOptions
    """The table's rows."""
    features: str
    """A key of `FEATURE_EXTRACTORS`."""
    crop_size: int
    """The side in pixels to which a face is resized."""
    train_count: int
    """The number of training sets per person."""
    test_count: int | None = None
    """The maximum number of test sets per person; None for all that remain."""
    fold_count: int = 1
    is_shuffled: bool = False
    """Whether each fold shuffles a person's sets. Otherwise, fold k rotates them by k."""
    has_retinex: bool = False
    frame_count: int | None = None
    """The maximum number of faces per set, from its start; None for all."""

    def split_sets(self, set_count: int, person_index: int, fold: int) -> tuple[list[int], ...]:
        """Return the indices of one person's training sets and test sets."""
        if self.is_shuffled:
            indices = np.random.default_rng([fold, person_index]).permutation(set_count).tolist()
        else:
            indices = np.roll(np.arange(set_count), fold).tolist()
        return indices[: self.train_count], indices[self.train_count :][: self.test_count]


def _list_conic_methods(one_class_top: int, binary_top: int, shortlist: int) -> ClassifierOptions:
    return {
        "one-class-epcc": {"top": one_class_top},
        "epcc": {"top": binary_top},
        "cascade": {"top": binary_top, "shortlist": shortlist},
        "linear-svm": {"top": binary_top},
        **{name: {} for name in ("ahisd", "chisd", "msm")},
        **{name: {"scale_by_size": True} for name in ("sanp", "rnp", "crnp")},
        "mmd": {},
    }


def _list_forest_methods(names: Sequence[str], dimensions: int) -> ClassifierOptions:
    return {
        "cmsm": {"dimensions": dimensions, "angles": None},
        **{name: {"dimensions": dimensions} for name in names},
    }


PAPER_PROTOCOLS: Mapping[str, PaperProtocol] = {
    "honda": PaperProtocol(
        _list_conic_methods(one_class_top=10, binary_top=10, shortlist=10),
        features="pixels",
        crop_size=40,
        train_count=1,
    ),
    "youtube-celebrities": PaperProtocol(
        _list_conic_methods(one_class_top=10, binary_top=10, shortlist=10),
        features="lbp",
        crop_size=40,
        train_count=3,
        test_count=6,
        fold_count=10,
        is_shuffled=True,
    ),
    "esogu": PaperProtocol(
        _list_conic_methods(one_class_top=20, binary_top=50, shortlist=50),
        features="lbp",
        crop_size=90,
        train_count=4,
    ),
    "cox": PaperProtocol(
        _list_conic_methods(one_class_top=10, binary_top=110, shortlist=50),
        features="lbp",
        crop_size=32,
        train_count=2,
        test_count=1,
        fold_count=3,
    ),
    "sitcom": PaperProtocol(
        _list_forest_methods(["angle-svm", "manifold-forest", "constrained-forest"], 30),
        features="lbp",
        crop_size=100,
        train_count=25,
        test_count=10,
        fold_count=4,
        is_shuffled=True,
        has_retinex=True,
    ),
    "oxford": PaperProtocol(
        _list_forest_methods(["angle-svm", "constrained-forest"], 10),
        features="pixels",
        crop_size=15,
        train_count=6,
        test_count=4,
        fold_count=4,
        is_shuffled=True,
        has_retinex=True,
    ),
}


def get_paper_protocol(name: str) -> PaperProtocol:
    """Raises `InvalidInputError` (`bad_option`) if `name` is not in `PAPER_PROTOCOLS`."""
    if name not in PAPER_PROTOCOLS:
        detail = f"--protocol must be one of {', '.join(PAPER_PROTOCOLS)}, not {name!r}"
        raise InvalidInputError("bad_option", detail)
    return PAPER_PROTOCOLS[name]
