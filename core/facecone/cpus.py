"""Counts the CPUs that this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path

_QUOTA_FILES = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]
"""The files that hold a quota and its period, in cgroup v2 and in v1."""


def count_cpus(cgroup_directory: Path = Path("/sys/fs/cgroup")) -> int:
    """Return `os.process_cpu_count()`, limited by a container's CPU quota, rounded up.

    `joblib.cpu_count` does the same, but its import is 5% of a short command's time.
    """
    cpu_count = os.process_cpu_count() or 1
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # without a limit, the quota is `max` in v2, -1 in v1
            text = " ".join((cgroup_directory / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(cpu_count, math.ceil(quota / period))
    return cpu_count
