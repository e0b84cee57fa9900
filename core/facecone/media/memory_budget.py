"""The process-wide memory budget, against which every decode is admitted.

A task reserves its peak usage in one call. Its later calls, recognized by a shared owner, are
covered by that reservation and never wait. So no task waits while it holds memory, which rules out
deadlock.
"""

import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self
from weakref import finalize

import cv2

from facecone.errors import OverloadedError

MAX_TASK_BYTES = 1_300_000_000
"""The most that one task reserves. The rest of the capacity keeps small photos from waiting."""
DEFAULT_TIMEOUT_SECONDS = 60.0
LONG_TASK_HEADROOM_BYTES = 300_000_000
"""What videos and live frames, which are held indefinitely, leave free for photos."""


@dataclass(eq=False)
class _Allocation:
    byte_count: int
    owners: frozenset[Hashable]


class MemoryBudget:
    """A counting semaphore over `capacity` bytes. A request that fits overtakes larger ones."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.timeout: float | None = DEFAULT_TIMEOUT_SECONDS
        # The lock is reentrant, because the garbage collector may release a reservation under it.
        self._condition = threading.Condition(threading.RLock())
        self._allocations: set[_Allocation] = set()

    @property
    def reserved_bytes(self) -> int:
        return sum(allocation.byte_count for allocation in self._allocations.copy())

    def reserve_bytes(
        self,
        byte_count: int,
        extra_owners: Iterable[Hashable] = (),
        *,
        headroom: int = 0,
        can_time_out: bool = True,
    ) -> Reservation:
        """Wait until `byte_count` + `headroom` bytes are free, or nothing is reserved.

        The reservation's owners are the calling thread and `extra_owners`. If one of them already
        owns a reservation, the result is an empty one.

        Raises:
            OverloadedError: `overloaded`, if `can_time_out` and `timeout` seconds pass.
        """
        owners = frozenset([threading.current_thread(), *extra_owners])
        byte_count = min(byte_count, MAX_TASK_BYTES)

        def is_available() -> bool:
            return self.reserved_bytes <= max(0, self.capacity - byte_count - headroom)

        with self._condition:
            if any(owners & allocation.owners for allocation in self._allocations.copy()):
                return Reservation(self, _Allocation(0, frozenset()))
            if not self._condition.wait_for(is_available, self.timeout if can_time_out else None):
                detail = f"{byte_count // 10**6} MB for decoding were not free within"
                raise OverloadedError("overloaded", f"{detail} {self.timeout:g} s")
            self._allocations.add(allocation := _Allocation(byte_count, owners))
            return Reservation(self, allocation)

    @contextmanager
    def disable_timeout(self) -> Iterator[None]:
        """Let every thread wait indefinitely during the block, as a batch job must."""
        timeout, self.timeout = self.timeout, None
        try:
            yield
        finally:
            self.timeout = timeout

    def _resize_allocation(self, allocation: _Allocation, byte_count: int) -> None:
        with self._condition:
            allocation.byte_count = byte_count
            if byte_count:
                self._allocations.add(allocation)
            else:
                self._allocations.discard(allocation)
            self._condition.notify_all()


class Reservation:
    """Reserved bytes. They are released at the end of a `with` block, or on garbage collection."""

    def __init__(self, budget: MemoryBudget, allocation: _Allocation) -> None:
        self._budget, self._allocation = budget, allocation
        self._release = finalize(self, budget._resize_allocation, allocation, 0)

    def transfer_to(self, holder: object, byte_count: int) -> None:
        """Keep `byte_count` bytes reserved, without an owner, until `holder` is deallocated."""
        self._release.detach()
        self._allocation.owners = frozenset()
        self._budget._resize_allocation(self._allocation, byte_count)
        finalize(holder, self._budget._resize_allocation, self._allocation, 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._release()


@contextmanager
def translate_memory_errors() -> Iterator[None]:
    """Raise `OverloadedError` for a failed allocation, which OpenCV reports with its own type."""
    try:
        yield
    except (MemoryError, cv2.error) as error:
        if isinstance(error, cv2.error) and error.code != cv2.Error.StsNoMem:
            raise
        raise OverloadedError("overloaded", "The process is out of memory") from error


DECODE_BUDGET = MemoryBudget(1_400_000_000)
