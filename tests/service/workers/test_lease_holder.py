import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from facecone.errors import UnavailableError
from facecone_service.db.database import open_database
from facecone_service.settings import Settings
from facecone_service.workers.lease_holder import LeaseHolder

LONG_DURATION = 3_600
EXPIRED_DURATION = -1
"""A lease with this duration has already expired when it is acquired."""


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    url = request.getfixturevalue("postgres_url") if request.param == "postgresql" else None
    with closing(open_database(Settings(database_url=url))) as database:
        yield database


@pytest.fixture
def owner(database):
    return LeaseHolder(database, LONG_DURATION)


@pytest.fixture
def contender(database):
    return LeaseHolder(database, LONG_DURATION)


def renew_leases(holder):
    with holder.database.begin_write() as uow:
        return holder.renew_leases(uow)


def test_hold_leases_acquires_only_free_names_and_releases_omitted_names(owner, contender):
    assert owner.hold_leases(["a", "b"]) == {"a", "b"}
    assert contender.hold_leases(["a", "b", "c"]) == {"c"}
    assert owner.hold_leases(["b", "c"]) == {"b"}
    assert contender.hold_leases(["a", "b", "c"]) == {"a", "c"}
    assert owner.hold_leases([]) == set()
    assert contender.hold_leases(["b"]) == {"b"}


def test_expired_lease_is_taken_over_and_previous_holder_cannot_renew_it(owner, contender):
    owner.duration = EXPIRED_DURATION
    assert owner.hold_leases(["a"]) == contender.hold_leases(["a"]) == {"a"}
    assert not renew_leases(owner)
    assert owner.hold_leases(["a"]) == set()
    owner.release_others()
    assert renew_leases(contender)


@pytest.mark.parametrize("renew", [renew_leases, lambda holder: holder.hold_leases(["a"])])
def test_renewal_extends_expired_lease_that_was_not_taken_over(owner, contender, renew):
    owner.duration = EXPIRED_DURATION
    owner.hold_leases(["a"])
    owner.duration = LONG_DURATION
    assert renew(owner)
    assert contender.hold_leases(["a"]) == set()


def test_preempt_takes_only_requested_unexpired_lease(database, owner, contender):
    owner.hold_leases(["a", "b"])
    with database.begin_exclusive() as uow:
        assert contender.acquire_leases(uow, ["a"], preempt=True) == {"a"}
    assert owner.hold_leases(["a", "b"]) == {"b"}


def test_takeover_waits_for_transaction_that_renewed_lease(database, owner, contender):
    owner.duration = EXPIRED_DURATION
    owner.hold_leases(["a"])
    owner.duration = LONG_DURATION
    with ThreadPoolExecutor() as executor, database.begin_write() as uow:
        assert owner.renew_leases(uow)
        takeover = executor.submit(contender.hold_leases, ["a"])
        assert wait([takeover], timeout=0.2).not_done
    assert takeover.result() == set()


def test_concurrent_holders_acquire_each_lease_exactly_once(database):
    names, barrier = list("abcdef"), threading.Barrier(6, timeout=30)
    LeaseHolder(database, EXPIRED_DURATION).hold_leases(names[:3])

    def acquire_leases(_):
        barrier.wait()
        return LeaseHolder(database, LONG_DURATION).hold_leases(names)

    with ThreadPoolExecutor(6) as executor:
        assert (
            sorted([*held_names for held_names in executor.map(acquire_leases, range(6))]) == names
        )


def test_released_leases_are_available_at_once(database, owner, contender):
    owner.hold_leases(["a", "b"])
    owner.release_others(["b"])
    assert contender.hold_leases(["a", "b"]) == {"a"}
    with database.begin_write() as uow:
        owner.release_leases(uow)
    assert contender.hold_leases(["a", "b"]) == {"a", "b"}


def test_store_outage_is_raised_only_when_leases_are_requested(
    database, owner, contender, monkeypatch
):
    def raise_outage():
        raise UnavailableError("store_unavailable", "The store failed")

    owner.hold_leases(["a"])
    monkeypatch.setattr(database, "begin_exclusive", raise_outage)
    assert contender.hold_leases([]) == set()  # an idle process must not write to the store
    owner.release_others()
    with pytest.raises(UnavailableError):
        owner.hold_leases(["a"])
