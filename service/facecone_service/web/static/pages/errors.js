// The pages that replace one that cannot be shown.

import { createButton } from "../components.js";
import { h } from "../dom.js";
import { buildPageUrl, refreshPage } from "../navigation.js";

const createErrorPanel = (title, text, ...actions) =>
  h(".empty-state", h("h1", title), h("p.muted", text), h(".actions", actions));

const createLink = (label, path, query) =>
  h("a.button", { href: buildPageUrl(path, query) }, label);

/** Return the page for a path that has no route. */
export const renderUnknownPage = () =>
  createErrorPanel(
    "Page not found",
    "There is no page at this address.",
    createLink("Go to the home page", "/"),
  );

/** Return the page for a `galleryName` that is not one of the accessible `galleries`. */
export const renderUnknownGallery = (galleryName, galleries) =>
  createErrorPanel(
    "Gallery not found",
    `There is no gallery “${galleryName ?? "default"}”, or your key has no access to it.`,
    galleries.slice(0, 10).map(({ name }) => createLink(`Open ${name}`, "/", { gallery: name })),
  );

/** Return the page that replaces one which needs a face model, in a gallery of vectors alone. */
export const renderNoModel = () =>
  createErrorPanel(
    "This gallery holds vectors alone",
    "It has no model for photos or video. Choose another gallery at the top of the page.",
    createLink("Go to the home page", "/"),
  );

/** Return the page for the `error` that a page's render function threw. */
export function renderLoadError(error) {
  if (error.status === 404)
    return createErrorPanel("Not found", error.message, createLink("Show all", location.pathname));
  return createErrorPanel(
    "This page could not be loaded",
    error.isOffline ? "It loads as soon as the connection is back." : error.message,
    createButton("Try again", refreshPage, "primary"),
  );
}
