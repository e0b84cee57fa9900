// A list of events that follows the server's state.

import { displayErrors, h } from "../dom.js";
import { buildPageUrl } from "../navigation.js";
import { poll } from "../polling.js";
import { createEventTime, formatEventName, KIND_LABELS } from "./labels.js";
import { createThumbnail } from "./snapshot.js";

const POLL_INTERVAL_MS = 1000;

/**
 * Await `refresh()`, and repeat it while the tab is visible, until `signal` aborts or
 * it returns false.
 *
 * A stream would hold one of the six connections that HTTP/1.1 allows for all tabs together, and
 * would not report corrections and erasures.
 */
export async function refreshContinuously(signal, refresh) {
  if ((await refresh()) === false) return;
  const refreshIfVisible = () => document.hidden || refresh();
  setTimeout(displayErrors(poll), POLL_INTERVAL_MS, signal, POLL_INTERVAL_MS, refreshIfVisible);
}

/**
 * Make `list` show `events`, each linked to its page with the URL's `filters`.
 * Unchanged rows stay in the document, so they keep their focus and their images.
 */
export function updateEventList(list, events, filters = {}) {
  const oldRows = new Map([...list.children].map((row) => [row.dataset.key, row]));
  const rows = events.map((event) => {
    const { id, camera, snapshot, face_id } = event;
    const key = JSON.stringify([id, camera, formatEventName(event), snapshot ?? face_id]);
    return oldRows.get(key) ?? createRow(event, key, filters);
  });
  for (const row of oldRows.values()) if (!rows.includes(row)) row.remove();
  for (const [index, row] of rows.entries()) {
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
  }
}

function createRow(event, key, filters) {
  // With another key, the row is replaced by the next update, which loads the image again.
  const thumbnail = createThumbnail(event, () => (row.dataset.key = `failed ${key}`));
  const caption = h(
    "div",
    h("strong", formatEventName(event)),
    h("span.muted", event.camera),
    h("span.muted", createEventTime(event.time)),
    filters.kind && h("span.badge", KIND_LABELS[event.kind]),
  );
  const href = buildPageUrl("/events", { ...filters, id: event.id });
  const row = h("li", { "data-key": key }, h("a", { href }, thumbnail, caption));
  return row;
}
