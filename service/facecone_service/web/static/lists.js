import { api } from "./api.js";
import { createButton } from "./components.js";
import { waitUntilOnline } from "./connection.js";
import { displayErrors, h, setChildren } from "./dom.js";

const SEARCH_DEBOUNCE_MS = 150;

/**
 * Return a list of the items at `path` that loads its next page when its end scrolls into view,
 * or `emptyState` if there are no items. `selector` describes the list element, as in `h`.
 */
export async function createPagedList(selector, path, query, renderItem, emptyState) {
  const firstPage = await api.get(path, query);
  if (!firstPage.items.length) return emptyState;
  const list = h(selector, firstPage.items.map(renderItem));
  let cursor = firstPage.next;
  const moreButton = createButton("Show more", async () => {
    moreButton.disabled = true;
    try {
      const page = await api.get(path, { ...query, after: cursor });
      list.append(...page.items.map(renderItem));
      cursor = page.next;
      moreButton.hidden = !cursor;
      // Observing again reports a button that never left the viewport.
      observer.unobserve(moreButton);
      observer.observe(moreButton);
    } catch (error) {
      if (!error.isOffline) throw error;
      waitUntilOnline().then(() => moreButton.isConnected && moreButton.click());
    } finally {
      moreButton.disabled = false;
    }
  });
  moreButton.hidden = !cursor;
  const onIntersection = (entries) => entries.at(-1).isIntersecting && moreButton.click();
  const observer = new IntersectionObserver(onIntersection, { rootMargin: "400px" });
  observer.observe(moreButton);
  return h(".stack", list, moreButton);
}

/**
 * Show `renderResults(text)` in `container`, now and whenever `input` changes.
 * Results that arrive after a newer search has started are discarded.
 */
export function bindSearchInput(input, container, renderResults) {
  let latestSearchId = 0;
  let debounceTimer;
  const runSearch = async () => {
    const searchId = ++latestSearchId;
    const results = await renderResults(input.value.trim());
    if (searchId === latestSearchId) setChildren(container, results);
  };
  input.addEventListener("input", () => {
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(displayErrors(runSearch), SEARCH_DEBOUNCE_MS);
  });
  return runSearch();
}
