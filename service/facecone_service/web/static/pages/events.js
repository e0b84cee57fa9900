import { api } from "../api.js";
import { createHeading } from "../components.js";
import { h, setChildren } from "../dom.js";
import { renderEventPage } from "../events/detail.js";
import { parseFilters, renderFilterControls } from "../events/filters.js";
import { refreshContinuously, updateEventList } from "../events/list.js";
import { createNoEventsState, renderResults } from "../events/results.js";
import { buildPageUrl, updateUrlQuery } from "../navigation.js";
import { poll } from "../polling.js";

const MAX_FEED_VISITS = 50;
const RETRY_INTERVAL_MS = 1000;

/** Return the event that `id` or `track_id` selects, or else the filtered list of events. */
export async function renderEventsPage(parameters, signal) {
  let filters = parseFilters(parameters);
  const [id, trackId] = [parameters.get("id"), parameters.get("track_id")];
  if (id || trackId) return renderEventPage({ id, trackId }, filters, signal);
  const results = h(".stack");
  let resultsController;
  const showResults = async () => {
    resultsController?.abort();
    resultsController = new AbortController();
    const resultsSignal = AbortSignal.any([signal, resultsController.signal]);
    await poll(resultsSignal, RETRY_INTERVAL_MS, async () => {
      const content = await renderResults(filters, resultsSignal);
      if (!resultsSignal.aborted) setChildren(results, content);
      return false;
    });
  };
  const changeFilters = (changes) => {
    filters = { ...filters, ...changes, after: "" };
    updateUrlQuery(filters);
    return showResults();
  };
  const [controls] = await Promise.all([
    renderFilterControls(filters, changeFilters),
    showResults(),
  ]);
  return [createHeading("Events", "Who your cameras saw, newest first."), controls, results];
}

/** Return the live page's list of the latest visits, which is refreshed until `signal` aborts. */
export async function renderEventFeed(signal) {
  const emptyState = createNoEventsState();
  const list = h("ul.rows.card.events", { "aria-live": "polite", "aria-label": "Events" });
  const allEventsLink = h("a", { href: buildPageUrl("/events") }, "All events");
  await refreshContinuously(signal, async () => {
    const { items } = await api.get("events/recent", { visits: true, limit: MAX_FEED_VISITS });
    updateEventList(list, items);
    emptyState.hidden = items.length > 0;
    allEventsLink.hidden = !items.length;
  });
  return h(".stack", emptyState, list, allEventsLink);
}
