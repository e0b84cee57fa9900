"""The one background loop."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable

from tenacity import RetryCallState, Retrying, wait_exponential_jitter

from facecone.errors import FaceconeError

log = logging.getLogger(__name__)
INITIAL_BACKOFF_SECONDS = 0.5


class PeriodicWorker(threading.Thread, ABC):
    """A thread that repeats `run_iteration` until it is stopped, with backoff after errors."""

    initial_delay = 0.0
    max_backoff_seconds = 10.0

    def __init__(self, name: str, daemon: bool = False) -> None:
        super().__init__(name=name, daemon=daemon)
        self.stop_event = threading.Event()
        self._wake_event = threading.Event()
        self._last_error: str | None = None

    @abstractmethod
    def run_iteration(self) -> float:
        """Do the work once, and return the seconds until the next iteration."""

    def release_resources(self) -> None:
        """Called in the worker's thread after its last iteration."""

    def run(self) -> None:
        min_wait, max_wait = INITIAL_BACKOFF_SECONDS, self.max_backoff_seconds
        backoff = wait_exponential_jitter(multiplier=min_wait, max=max_wait, jitter=min_wait / 2)
        retrying = Retrying(self._sleep, wait=backoff, before_sleep=self._log_failure)
        self._sleep(self.initial_delay)
        while not self.stop_event.is_set():
            self._sleep(retrying(lambda: 0 if self.stop_event.is_set() else self.run_iteration()))
            self._last_error = None
        self.release_resources()

    def wake_up(self) -> None:
        """Start the next iteration without waiting."""
        self._wake_event.set()

    def request_stop(self) -> None:
        self.stop_event.set()
        self.wake_up()

    def _sleep(self, seconds: float) -> None:
        if self._wake_event.wait(seconds):
            self._wake_event.clear()

    def _log_failure(self, state: RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        if repr(error) != self._last_error and not self.stop_event.is_set():  # once per outage
            traceback = None if isinstance(error, FaceconeError) else error
            log.warning("%s failed and will retry: %s", self.name, error, exc_info=traceback)
        self._last_error = repr(error)


def stop_workers(workers: Iterable[PeriodicWorker], timeout: float | None = None) -> None:
    """Stop workers in parallel, and wait for them for up to `timeout` seconds in total."""
    workers, start_time = list(workers), time.monotonic()
    for worker in workers:
        worker.request_stop()
    for worker in workers:
        worker.join(timeout and max(0, start_time + timeout - time.monotonic()))
