"""A read-through Redis cache of people's embeddings. It holds only data that can be lost.

Each entry carries the revision of the person that it was read at, and a reader names the revision
that it needs. So a stale entry is never used, even if Redis missed writes during an outage.
"""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

import numpy as np
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from facecone.arrays import FaceSet
from facecone.errors import InvalidInputError
from facecone_service import metrics
from facecone_service.db.serialization import decode_floats, encode_floats
from facecone_service.db.unit_of_work import BATCH_SIZE

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 0.25
BYPASS_SECONDS = 2.0
"""How long searches bypass Redis after it fails."""


class FeatureCache:
    """Entries are keyed by gallery epoch and person id. A Redis failure counts as a miss."""

    def __init__(self, url: str, ttl_seconds: int) -> None:
        try:
            self._redis = redis.Redis.from_url(
                url,
                socket_timeout=TIMEOUT_SECONDS,
                socket_connect_timeout=TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError:
            raise InvalidInputError("bad_option", "FACECONE_REDIS_URL is not redis://...") from None
        self._ttl_seconds = ttl_seconds
        self._bypass_until = 0.0
        self._hit_count = self._lookup_count = 0

    def get_faces(self, epoch: str, revisions: Mapping[int, int], dim: int) -> dict[int, FaceSet]:
        """Return the faces of the people that are cached at the given revisions."""
        keys = [_make_key(epoch, person_id) for person_id in revisions]
        entries = self._call_redis(lambda: self._redis.mget(keys)) or [None] * len(keys)
        face_sets = {}
        for (person_id, revision), entry in zip(revisions.items(), entries, strict=True):
            if isinstance(entry, bytes) and entry.startswith(_encode_revision(revision)):
                matrix = decode_floats(entry[8:]).reshape(-1, dim + 1)
                face_sets[person_id] = FaceSet(matrix[:, :-1], matrix[:, -1])
        self._record_lookups(len(face_sets), len(keys))
        return face_sets

    def put_faces(
        self, epoch: str, revisions: Mapping[int, int], face_sets: Mapping[int, FaceSet]
    ) -> None:
        pipeline = self._redis.pipeline(transaction=False)
        for person_id, faces in face_sets.items():
            matrix = encode_floats(np.column_stack([faces.vectors, faces.quality]))
            entry = _encode_revision(revisions[person_id]) + matrix
            pipeline.set(_make_key(epoch, person_id), entry, ex=self._ttl_seconds)
        self._call_redis(pipeline.execute)

    def evict_people(self, epoch: str, person_ids: Sequence[int]) -> bool:
        """Delete these people's entries, and return whether Redis was reachable."""
        return self._delete_keys(_make_key(epoch, person_id) for person_id in person_ids)

    def evict_epoch(self, epoch: str) -> None:
        self._delete_keys(self._redis.scan_iter(_make_key(epoch, "*"), count=BATCH_SIZE))

    def close(self) -> None:
        self._redis.close()

    def _delete_keys(self, keys: Iterable[str]) -> bool:
        self._bypass_until = 0.0
        batches = batched(keys, BATCH_SIZE)
        return bool(self._call_redis(lambda: [self._redis.delete(*batch) for batch in batches]))

    def _call_redis(self, operation: Callable[[], Any]) -> Any:
        if time.monotonic() < self._bypass_until:
            return None
        try:
            return operation()
        except redis.RedisError as error:
            log.warning("Redis failed (%s), so features come from the store", type(error).__name__)
            self._bypass_until = time.monotonic() + BYPASS_SECONDS
            return None

    def _record_lookups(self, hit_count: int, lookup_count: int) -> None:
        self._hit_count += hit_count
        self._lookup_count += lookup_count
        metrics.CACHE_LOOKUPS.labels("hit").inc(hit_count)
        metrics.CACHE_LOOKUPS.labels("miss").inc(lookup_count - hit_count)
        metrics.CACHE_HIT_RATE.set(self._hit_count / max(self._lookup_count, 1))


def _make_key(epoch: str, person_id: int | str) -> str:
    return f"facecone:{epoch}:{person_id}"


def _encode_revision(revision: int) -> bytes:
    return revision.to_bytes(8, "little")
