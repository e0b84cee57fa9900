import { h } from "./dom.js";
import { buildPageUrl } from "./navigation.js";

/** Return links to the views of the page `path`. The first of `labelsByView` is the default. */
export function createViewLinks(path, labelsByView, currentView) {
  const links = Object.entries(labelsByView).map(([view, label], index) => {
    const href = buildPageUrl(path, { view: index ? view : null });
    return h("li", h("a", { href, "aria-current": view === currentView && "true" }, label));
  });
  return h("ul.view-links", { "aria-label": "Views" }, links);
}
