"""The cohorts of the sources that callers name. They exist only in this process."""

import threading
from collections import OrderedDict

from facecone.arrays import Vector
from facecone.search import Cohort

MAX_SOURCES = 256
"""Per gallery. Beyond this, the least recently updated source is evicted."""


class SourceCohorts:
    """A thread-safe map from a source's name to its cohort."""

    def __init__(self, embedding_dim: int) -> None:
        self._empty_cohort = Cohort.create_empty(embedding_dim)
        self._cohorts: OrderedDict[str, Cohort] = OrderedDict()
        self._lock = threading.Lock()

    def get_cohort(self, source: str) -> Cohort:
        return self._cohorts.get(source, self._empty_cohort)

    def add_track(self, source: str, mean: Vector) -> None:
        """Add a track's pooled embedding to the cohort of `source`."""
        with self._lock:
            self._cohorts[source] = self.get_cohort(source).add_tracks([mean])
            self._cohorts.move_to_end(source)
            if len(self._cohorts) > MAX_SOURCES:
                self._cohorts.popitem(last=False)
