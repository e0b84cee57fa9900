"""Derives monotonic times from timestamps that may be missing, out of order or reset."""

from dataclasses import dataclass

_MAX_GAP_SECONDS = 10.0
_MAX_REORDERING_SECONDS = 0.5


@dataclass
class TimestampNormalizer:
    """Assigns increasing times to consecutive frames. All values are in seconds."""

    origin: float
    """The timestamp of time 0."""
    step: float
    """The nominal frame interval."""
    can_jump: bool
    """Whether a long gap is a discontinuity, as in broadcast streams, rather than a still image."""
    last: float | None = None
    """The time of the previous frame."""

    def anchor(self, timestamp: float | None, time: float) -> None:
        """Make `time` the time of the next frame, which has `timestamp`."""
        self.origin, self.last = (timestamp or 0.0) - time, time - self.step

    def normalize(self, timestamp: float | None) -> float:
        """Return the time of the next frame. `timestamp` is None if the frame has none."""
        expected_time = 0.0 if self.last is None else self.last + self.step
        time = expected_time if timestamp is None else timestamp - self.origin
        if self.last is not None:
            gap = time - self.last
            if gap < -_MAX_REORDERING_SECONDS or (self.can_jump and gap > _MAX_GAP_SECONDS):
                self.origin += time - expected_time
                time = expected_time
            elif gap <= 0:
                time = self.last + self.step / 100
        self.last = max(0.0, round(time, 6))
        return self.last
