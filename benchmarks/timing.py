"""Times single calls."""

import time
from collections.abc import Callable

import psutil


def measure_seconds[*Arguments](
    function: Callable[[*Arguments], object], *arguments: *Arguments
) -> float:
    """Return the wall-clock duration of `function(*arguments)`."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def get_total_cpu_seconds() -> float:
    """Return the CPU time of this process and of its running and finished children."""
    process = psutil.Process()
    running_seconds = sum(sum(child.cpu_times()[:2]) for child in process.children())
    return time.process_time() + sum(process.cpu_times()[2:4]) + running_seconds
