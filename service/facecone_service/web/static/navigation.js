// The page's location. The query parameter `gallery` selects the gallery of each browser tab.

import { getScrollPosition, saveScrollPosition } from "./scrolling.js";

/** Return the name of the gallery in the current URL, or null. */
export const getUrlGalleryName = () => new URLSearchParams(location.search).get("gallery");

/**
 * Return the URL of the page `path` with `query`, in the current gallery unless either names one.
 * A parameter that is null or empty is removed, and an array is repeated for each element.
 */
export function buildPageUrl(path, query = {}) {
  const { pathname, searchParams } = new URL(path, location.href);
  const gallery = searchParams.get("gallery") ?? getUrlGalleryName();
  for (const [name, values] of Object.entries({ gallery, ...query })) {
    searchParams.delete(name);
    for (const value of [values ?? []].flat()) if (value !== "") searchParams.append(name, value);
  }
  return searchParams.size ? `${pathname}?${searchParams}` : pathname;
}

const requestRender = (scrollPosition) =>
  dispatchEvent(new CustomEvent("renderpage", { detail: { scrollPosition } }));

/** Render the current location again, at the same scroll position and without a document load. */
export const refreshPage = () => requestRender(getScrollPosition());

/** Add `path` to the browser's history and render it. */
export function navigate(path) {
  saveScrollPosition();
  history.pushState(null, "", buildPageUrl(path));
  requestRender(0);
}

/** Merge `query` into the current URL without rendering, so that Back and Reload restore it. */
export const updateUrlQuery = (query) =>
  history.replaceState(history.state, "", buildPageUrl(location.href, query));
