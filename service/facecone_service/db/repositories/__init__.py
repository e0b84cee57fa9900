"""SQL queries, by entity.

A repository class takes a `GalleryUnitOfWork` and works within that gallery. A module-level
function takes a plain `UnitOfWork` and works across galleries.

`column + 0 == value` keeps the query planner from choosing that column's index over a narrower one.
"""
