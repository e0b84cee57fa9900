import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

from facecone.inference import batching
from facecone.inference.batching import BatchingSession, use_live_priority


class RecordingSession:
    """Records each batch's first column, blocks until `release_event`, and rejects negatives."""

    output_count = 2

    def __init__(self):
        self.batches, self.release_event = [], threading.Event()

    def run(self, batch, *, is_frequent_shape=False):
        self.batches.append(batch[:, 0].tolist())
        assert self.release_event.wait(30)
        if (batch < 0).any():
            raise ValueError("negative sample")
        return [batch * 10, batch.reshape(-1, 1)]


class BusySession:
    """A `BatchingSession` whose only slot is running the sample 0."""

    def __init__(self, pool):
        self.inner, self._pool = RecordingSession(), pool
        self.session = BatchingSession(self.inner, concurrency=1, max_batch_size=3)
        pool.submit(self.session.run, np.zeros((1, 2)))
        self.wait_until(lambda: self.inner.batches)

    def queue_call(self, *values, width=2, is_live=False, **options):
        def run_call():
            with use_live_priority() if is_live else nullcontext():
                return self.session.run(np.outer(values, np.ones(width)), **options)

        queue_length = len(self.session._queue)
        future = self._pool.submit(run_call)
        self.wait_until(lambda: len(self.session._queue) > queue_length)
        return future

    def drain_queue(self):
        """Return the batches that ran after the first."""
        self.inner.release_event.set()
        self._pool.shutdown()
        return self.inner.batches[1:]

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.001)


@pytest.fixture
def busy_session():
    session = BusySession(ThreadPoolExecutor(8))
    yield session
    session.drain_queue()


def test_queued_calls_share_batch_up_to_max_batch_size(busy_session):
    futures = [busy_session.queue_call(*values) for values in [(1,), (2, 3), (4,), (5, 6, 7, 8)]]
    assert busy_session.drain_queue() == [[1, 2, 3], [4], [5, 6, 7, 8]]
    with_batch_axis, without_batch_axis = futures[1].result()
    assert with_batch_axis.tolist() == [[20, 20], [30, 30]]
    assert without_batch_axis.tolist() == [[2], [2], [3], [3]]


def test_calls_with_other_shape_or_flag_run_separately(busy_session):
    busy_session.queue_call(1)
    busy_session.queue_call(2, width=5)
    busy_session.queue_call(3, is_frequent_shape=True)
    busy_session.queue_call(4)
    assert busy_session.drain_queue() == [[1, 4], [2], [3]]


@pytest.mark.parametrize(
    ("priority_seconds", "expected_batches"), [(60, [[9, 1, 2], [3]]), (1e-6, [[1, 2, 3], [9]])]
)
def test_live_call_precedes_only_recently_queued_calls(
    busy_session, monkeypatch, priority_seconds, expected_batches
):
    monkeypatch.setattr(batching, "LIVE_PRIORITY_SECONDS", priority_seconds)
    for value in 1, 2, 3:
        busy_session.queue_call(value)
    busy_session.queue_call(9, is_live=True)
    assert busy_session.drain_queue() == expected_batches


def test_failed_batch_raises_in_each_of_its_calls_and_frees_slot(busy_session):
    *failed_futures, later_future = (busy_session.queue_call(*v) for v in [(1, 2), (-1,), (3,)])
    busy_session.drain_queue()
    assert [str(future.exception()) for future in failed_futures] == ["negative sample"] * 2
    assert later_future.result()[0].tolist() == [[30, 30]]


def test_interrupted_call_leaves_queue(busy_session):
    def interrupt_queued_call():
        busy_session.wait_until(lambda: busy_session.session._queue)
        time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    previous_handler = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=interrupt_queued_call).start()
    with pytest.raises(KeyboardInterrupt):
        busy_session.session.run(np.ones((1, 2)))
    signal.signal(signal.SIGUSR1, previous_handler)
    assert busy_session.session._queue == []
    busy_session.queue_call(2)
    assert busy_session.drain_queue() == [[2]]


def test_concurrent_calls_get_their_own_outputs():
    inner = RecordingSession()
    inner.release_event.set()
    session = BatchingSession(inner, concurrency=2, max_batch_size=4)
    with ThreadPoolExecutor(16) as pool:
        outputs = list(pool.map(lambda value: session.run(np.full((1, 2), value)), range(500)))
    assert [output[0][0, 0] for output in outputs] == list(range(0, 5000, 10))
