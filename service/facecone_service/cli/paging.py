"""Reads every page of a paged use case."""

from collections.abc import Callable, Iterator

from facecone_service import limits
from facecone_service.schemas.paging import Page, Paging


def iterate_items[Query: Paging, Item](
    read_page: Callable[[Query], Page[Item]], query: Query, max_count: int | None = None
) -> Iterator[Item]:
    """Yield the items that match `query`: all of them, or the first `max_count`."""
    cursor, item_count = None, 0
    while item_count != max_count:
        page_size = (
            min(limits.MAX_PAGE_SIZE, max_count - item_count) if max_count else limits.MAX_PAGE_SIZE
        )
        page = read_page(query.model_copy(update={"after": cursor, "limit": page_size}))
        yield from page.items
        cursor, item_count = page.next, item_count + len(page.items)
        if cursor is None:
            return
