"""Decides when to embed a face, which costs as much as fifty template matches."""

import math

from facecone.media import Frame
from facecone.tracking.config import TrackerConfig
from facecone.tracking.patch_template import PatchTemplate


class EmbeddingScheduler:
    """The time and the templates of one tracked face's recent embeddings."""

    def __init__(self, config: TrackerConfig) -> None:
        self._config, self._last_time = config, -math.inf
        self._templates: list[PatchTemplate] = []
        self._last_evidence = 0
        self._evidence = 0
        """The number of embeddings, in which one of high quality counts twice."""

    def is_allowed(self, time: float) -> bool:
        return time - self._last_time >= self._config.min_embedding_interval

    def reset_interval(self) -> None:
        """Allow an embedding at once."""
        self._last_time = -math.inf

    def is_due(self, time: float) -> bool:
        intervals = self._config.embedding_intervals
        return time - self._last_time >= intervals[min(self._evidence, len(intervals)) - 1]

    def should_embed(
        self, time: float, template: PatchTemplate, quality: float, best_quality: float
    ) -> bool:
        """Return whether a face of `quality` adds to a track whose best has `best_quality`."""
        if quality > 1.3 * best_quality + 0.1:
            return True
        # A low-quality face often fails to match its own track, and would split it needlessly.
        if quality < best_quality / 2:
            return False
        config, ncc_score = self._config, max(map(template.compute_ncc, self._templates))
        if not self.is_due(time):
            return ncc_score < config.novel_view_ncc
        has_few_faces = self._evidence < len(config.embedding_intervals)
        return ncc_score < (config.static_ncc if has_few_faces else config.same_face_ncc)

    def should_verify(self, time: float, template: PatchTemplate) -> bool:
        """Return whether neither a recent embedding nor a template confirms the identity."""
        scores = map(template.compute_ncc, self._templates)
        return self.is_allowed(time) and all(ncc < self._config.same_face_ncc for ncc in scores)

    def record_embedding(self, frame: Frame, template: PatchTemplate, quality: float) -> None:
        config, self._last_time = self._config, frame.time
        self._templates = [*self._templates, template][-config.max_embedded_templates :]
        # A live track may be waiting for a name, so its schedule is never shortened.
        self._last_evidence = 2 if frame.is_recorded and quality >= config.high_quality else 1
        self._evidence += self._last_evidence

    def forget_earlier_embeddings(self) -> None:
        """Keep only the last embedding, which has started another person's track."""
        self._templates, self._evidence = self._templates[-1:], self._last_evidence
