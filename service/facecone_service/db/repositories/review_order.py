"""The order in which tracks and groups are reviewed: the likeliest real faces first.

A track's `evidence` is the total weight of its distinct faces. A face's weight falls with its
size, sharpness, pose and detection confidence, and is zero if its embedding has no identity.
"""

from sqlalchemy import BigInteger, ColumnElement, Label, case, cast, func

from facecone_service.db.tables import summaries

_ID_RANGE = 10**11
_MAX_RANK = 10**7 - 2
"""With `_ID_RANGE`, this keeps a sort key within the 18 digits of a cursor."""

EVIDENCE_RANK = cast(func.coalesce(summaries.c.evidence, 0) * 100, BigInteger)
"""An integer, so that its sum does not depend on the order of the rows."""


def build_sort_key(rank: ColumnElement[int], row_id: ColumnElement[int]) -> Label[int]:
    """Return a unique, positive `sort_key` that descends by `rank`, and then by age."""
    capped_rank = cast(case((rank > _MAX_RANK, _MAX_RANK), else_=rank), BigInteger)
    return ((capped_rank + 1) * _ID_RANGE - row_id).label("sort_key")
