"""Schedules concurrent inference calls: live calls first, and equal shapes in one batch."""

import threading
import time
from bisect import insort
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from operator import attrgetter
from queue import SimpleQueue
from typing import Any

import numpy as np

from facecone.arrays import Image
from facecone.inference.session import InferenceSession, Tensor

LIVE_PRIORITY_SECONDS = 0.25
"""A live call precedes the calls queued up to this long before it, so that none is starved."""

_is_live = ContextVar("is_live", default=False)


@contextmanager
def use_live_priority() -> Iterator[None]:
    """Give the current thread's inference calls priority over those of scans and requests."""
    token = _is_live.set(True)
    try:
        yield
    finally:
        _is_live.reset(token)


@dataclass(eq=False)
class _InferenceCall:
    batch: Tensor | Image
    is_frequent_shape: bool
    deadline: float
    inbox: SimpleQueue[list["_InferenceCall"]] = field(default_factory=SimpleQueue)
    """Receives the calls that this call's thread must run; none if another thread ran it."""
    outputs: list[Tensor] | None = None
    error: BaseException | None = None


class BatchingSession:
    """Runs at most `concurrency` batches of `session` at a time, in the callers' threads.

    No call waits for a batch to fill. Calls queue only while `concurrency` batches are running.
    When one ends, the first queued call starts, with as many queued calls of its sample shape as
    fit in `max_batch_size` samples.
    """

    def __init__(self, session: InferenceSession, concurrency: int, max_batch_size: int) -> None:
        self._session, self._max_batch_size = session, max_batch_size
        self.output_count = session.output_count
        self._lock, self._idle_slot_count = threading.Lock(), concurrency
        self._queue: list[_InferenceCall] = []

    def run(self, batch: Tensor | Image, *, is_frequent_shape: bool = False) -> list[Tensor]:
        """See `InferenceSession.run`. If a batch fails, each of its calls raises the error."""
        deadline = time.monotonic() + (0 if _is_live.get() else LIVE_PRIORITY_SECONDS)
        call = _InferenceCall(batch, is_frequent_shape, deadline)
        with self._lock:
            insort(self._queue, call, key=attrgetter("deadline"))
            self._dispatch_batch()
        try:
            calls = call.inbox.get()
        except BaseException:  # KeyboardInterrupt
            self._cancel_call(call)
            raise
        if calls:
            self._run_batch(calls)
        if call.error:
            raise call.error
        assert call.outputs is not None
        return call.outputs

    def _dispatch_batch(self) -> None:
        """If a slot is idle, give it and a batch to the first queued call. Requires the lock."""
        if not (self._idle_slot_count and self._queue):
            return
        self._idle_slot_count -= 1
        first, *others = self._queue
        calls, self._queue, sample_count = [first], [], len(first.batch)
        for call in others:
            if (
                sample_count + len(call.batch) <= self._max_batch_size
                and call.batch.shape[1:] == first.batch.shape[1:]
                and call.is_frequent_shape == first.is_frequent_shape
            ):
                calls.append(call)
                sample_count += len(call.batch)
            else:
                self._queue.append(call)
        first.inbox.put(calls)

    def _run_batch(self, calls: list[_InferenceCall]) -> None:
        first, *others = calls
        try:
            batches: list[Any] = [call.batch for call in calls]
            batch = np.concatenate(batches) if others else first.batch
            outputs = self._session.run(batch, is_frequent_shape=first.is_frequent_shape)
            start = 0
            for call in calls:
                end = start + len(call.batch)
                # An output without a batch axis has several rows per sample.
                call.outputs = [
                    output[len(output) // len(batch) * start : len(output) // len(batch) * end]
                    for output in outputs
                ]
                start = end
        except BaseException as error:
            for call in calls:
                call.error = error
        with self._lock:
            self._idle_slot_count += 1
            self._dispatch_batch()
        for call in others:
            call.inbox.put([])

    def _cancel_call(self, call: _InferenceCall) -> None:
        """Dequeue an interrupted call. If it was given a slot, requeue the rest of its batch."""
        with self._lock:
            if call in self._queue:
                self._queue.remove(call)
            elif not call.inbox.empty() and (calls := call.inbox.get()):
                self._queue = sorted(self._queue + calls[1:], key=attrgetter("deadline"))
                self._idle_slot_count += 1
                self._dispatch_batch()
