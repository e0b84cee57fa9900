// One page of the events that match the filters, with links to the adjacent pages.

import { api } from "../api.js";
import { createButton, createEmptyState } from "../components.js";
import { h } from "../dom.js";
import { buildPageUrl, navigate } from "../navigation.js";
import { buildEventQuery } from "./filters.js";
import { refreshContinuously, updateEventList } from "./list.js";

const PAGE_SIZE = 24;

/** Return the panel for a gallery whose cameras have reported nobody. */
export const createNoEventsState = (...actions) =>
  createEmptyState(
    "No events yet",
    "A camera adds one when it recognizes somebody, or sees a stranger.",
    actions,
  );

/** Return the page of events that `filters` select. It is refreshed until `signal` aborts. */
export async function renderResults(filters, signal) {
  if (filters.from && filters.to && filters.from > filters.to)
    return h("p.alert", { role: "alert" }, "The date in From is later than the date in To.");
  const query = buildEventQuery(filters);
  const list = h("ul.events.event-grid", { "aria-label": "Events" });
  const emptyState = Object.values(filters).some(Boolean)
    ? createEmptyState(
        "No matching events",
        "Try other filters. Old events are deleted after the retention period.",
        createButton("Clear the filters", () => navigate("/events")),
      )
    : createNoEventsState(createButton("Go to the cameras", () => navigate("/live")));
  const openNewerPage = async () => {
    const newerQuery = { ...query, oldest_first: true, after: BigInt(filters.after) - 1n };
    const { items } = await api.get("events/recent", { ...newerQuery, limit: PAGE_SIZE + 1 });
    navigate(buildPageUrl("/events", { ...filters, after: items[PAGE_SIZE]?.id }));
  };
  const olderLink = h("a.button", "Older");
  await refreshContinuously(signal, async () => {
    const page = await api.get("events/recent", {
      ...query,
      after: filters.after,
      limit: PAGE_SIZE,
    });
    updateEventList(list, page.items, filters);
    emptyState.hidden = page.items.length > 0;
    olderLink.hidden = !page.next;
    olderLink.href = buildPageUrl("/events", { ...filters, after: page.next });
  });
  const newerButton = filters.after && createButton("Newer", openNewerPage);
  return [emptyState, list, h(".actions.event-paging", newerButton, olderLink)];
}
