import threading
import time

import pytest

from facecone.errors import UnavailableError
from facecone_service.workers import periodic_worker
from facecone_service.workers.periodic_worker import PeriodicWorker, stop_workers
from tests.support.api_client import wait_until

ONE_HOUR = 3_600
OUTAGE = UnavailableError("store_unavailable", "The store failed")


class ScriptedWorker(PeriodicWorker):
    """Each iteration raises, calls or returns the next of `results`. After the last, it stops."""

    def __init__(self, *results):
        super().__init__("Scripted worker", daemon=True)
        self.pending_results, self.release_threads = list(results), []

    def run_iteration(self):
        if not self.pending_results:
            self.request_stop()
            return 0
        result = self.pending_results.pop(0)
        if isinstance(result, Exception):
            raise result
        return result() if callable(result) else result

    def release_resources(self):
        self.release_threads.append(threading.current_thread())


def run_without_sleeping(worker):
    """Run the worker in this thread, and return the duration of each sleep before an iteration."""
    durations = []
    worker._sleep = durations.append
    worker.run()
    return durations[:-1]


def test_worker_sleeps_for_initial_delay_and_then_for_returned_intervals():
    worker = ScriptedWorker(3, 0, 0.5)
    worker.initial_delay = 2
    assert run_without_sleeping(worker) == [2, 3, 0, 0.5]


def test_backoff_doubles_with_jitter_up_to_maximum_and_resets_after_success():
    worker = ScriptedWorker(*[OUTAGE] * 5, 7, OUTAGE)
    worker.max_backoff_seconds = 3
    _, first, second, third, fourth, fifth, interval, after_success = run_without_sleeping(worker)
    jitters = [first - 0.5, second - 1, third - 2, after_success - 0.5]
    assert all(0 <= jitter <= 0.25 for jitter in jitters)
    assert first != after_success
    assert (fourth, fifth, interval) == (3, 3, 7)


def test_worker_survives_more_failures_than_backoff_exponent_can_represent():
    durations = run_without_sleeping(ScriptedWorker(*[OUTAGE] * 1_100, 7))
    assert durations[-2:] == [PeriodicWorker.max_backoff_seconds, 7]


def test_error_is_logged_once_per_outage_with_traceback_only_if_unexpected(caplog):
    unexpected_error = ValueError("a bug")
    run_without_sleeping(
        ScriptedWorker(OUTAGE, OUTAGE, 0, OUTAGE, unexpected_error, unexpected_error)
    )
    assert [bool(record.exc_info) for record in caplog.records] == [False, False, True]
    assert "Scripted worker" in caplog.messages[0]
    assert "The store failed" in caplog.messages[0]


def test_wake_up_starts_exactly_one_iteration():
    worker = ScriptedWorker(ONE_HOUR, ONE_HOUR, ONE_HOUR)
    worker.start()
    wait_until(lambda: len(worker.pending_results) == 2)
    worker.wake_up()
    wait_until(lambda: len(worker.pending_results) <= 1, 10)
    time.sleep(0.05)
    stop_workers([worker])
    assert len(worker.pending_results) == 1


def test_wake_up_during_iteration_is_not_lost():
    worker = ScriptedWorker(lambda: worker.wake_up() or ONE_HOUR)
    worker.start()
    worker.join(10)
    assert not worker.is_alive()


@pytest.mark.parametrize("result", [ONE_HOUR, OUTAGE], ids=["interval", "backoff"])
def test_stop_interrupts_sleep_and_releases_resources_in_worker_thread(monkeypatch, result):
    monkeypatch.setattr(periodic_worker, "INITIAL_BACKOFF_SECONDS", ONE_HOUR)
    worker = ScriptedWorker(result, 0)
    worker.max_backoff_seconds = ONE_HOUR
    worker.start()
    wait_until(lambda: worker.pending_results == [0])
    stop_workers([worker], timeout=10)
    assert not worker.is_alive()
    assert (worker.pending_results, worker.release_threads) == ([0], [worker])


def test_stop_workers_shares_one_timeout_between_blocked_workers():
    unblocked = threading.Event()
    workers = [ScriptedWorker(lambda: unblocked.wait(60)) for _ in range(20)]
    for worker in workers:
        worker.start()
    wait_until(lambda: not any(worker.pending_results for worker in workers))
    start_time = time.monotonic()
    stop_workers(workers, timeout=0.2)
    assert 0.19 < time.monotonic() - start_time < 2
    assert all(worker.is_alive() and worker.stop_event.is_set() for worker in workers)
    unblocked.set()
    stop_workers(workers)
    assert not any(worker.is_alive() for worker in workers)
