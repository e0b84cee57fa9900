"""The one lease: scans, cameras and event receivers are each handled by one process at a time."""

import secrets
from collections.abc import Collection
from contextlib import suppress

from facecone.errors import FaceconeError
from facecone_service.db.database import Database
from facecone_service.db.repositories import leases
from facecone_service.db.unit_of_work import UnitOfWork
from facecone_service.workers.periodic_worker import PeriodicWorker


class LeaseHolder:
    """Holds named leases, which expire `duration` seconds after their last renewal."""

    def __init__(self, database: Database, duration: float = leases.LEASE_SECONDS) -> None:
        self.database, self.duration = database, duration
        self._token = secrets.token_hex(8)
        self._held_names: set[str] = set()

    def hold_leases(self, names: Collection[str]) -> set[str]:
        """Renew or acquire `names`, release all others, and return the names that are held."""
        if not names and not self._held_names:
            return set()
        with self.database.begin_exclusive() as uow:
            return self.acquire_leases(uow, names)

    def acquire_leases(
        self, uow: UnitOfWork, names: Collection[str], preempt: bool = False
    ) -> set[str]:
        """Do the same in an exclusive `uow`. With `preempt`, take other holders' leases too."""
        self._held_names = leases.hold_leases(uow, self._token, names, self.duration, preempt)
        return set(self._held_names)

    def renew_leases(self, uow: UnitOfWork) -> bool:
        """Return whether any lease is still held. If so, it cannot be taken before `uow` ends."""
        return leases.renew_leases(uow, self._token, self.duration)

    def release_leases(self, uow: UnitOfWork) -> None:
        leases.release_leases(uow, self._token)

    def release_others(self, retained_names: Collection[str] = ()) -> None:
        """Release leases at shutdown. If the store is unavailable, they expire instead."""
        with suppress(FaceconeError):
            self.hold_leases(retained_names)


class LeaseRenewer(PeriodicWorker):
    """Renews a holder's leases while another thread does work that may outlast them."""

    def __init__(self, holder: LeaseHolder) -> None:
        super().__init__("Lease renewal")
        self._holder = holder
        self.initial_delay = self.max_backoff_seconds = holder.duration / 4

    def run_iteration(self) -> float:
        with self._holder.database.begin_write() as uow:
            self._holder.renew_leases(uow)
        return self._holder.duration / 4
