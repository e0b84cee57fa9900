// The entry point: client-side routing and page rendering.

import { api, hasModel, hasScope, session } from "./api.js";
import { createButton } from "./components.js";
import { waitUntilOnline } from "./connection.js";
import { h, setChildren } from "./dom.js";
import { buildPageUrl, getUrlGalleryName, navigate, updateUrlQuery } from "./navigation.js";
import {
  renderLoadError,
  renderNoModel,
  renderUnknownGallery,
  renderUnknownPage,
} from "./pages/errors.js";
import { clearSession, renderSignInPage, signOut } from "./pages/sign-in.js";
import { waitUntilReady } from "./readiness.js";
import { isPageAvailable, MODEL_PATHS, ROUTES } from "./routes.js";
import { getSavedScrollPosition, restoreScrollPosition } from "./scrolling.js";
import { applyTheme, createGallerySelect, createThemeToggle } from "./toolbar.js";
import { handleUndoShortcut, showUndoToast } from "./undo.js";

const [main, toolbar] = ["main", "toolbar"].map((id) => document.getElementById(id));
let pageController = new AbortController();

async function showCurrentPage(scrollPosition) {
  pageController.abort();
  pageController = new AbortController();
  const { signal } = pageController;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.body.classList.add("loading");
  const content = await loadPage(signal).catch((error) => {
    const retry = () => signal.aborted || showCurrentPage(scrollPosition);
    if (error.isOffline) waitUntilOnline().then(retry);
    return error.status === 401 ? renderSignInPage() : renderLoadError(error);
  });
  if (signal.aborted) return;
  document.body.classList.remove("loading");
  const isFirstRender = !main.childElementCount;
  setChildren(main, content);
  restoreScrollPosition(scrollPosition);
  document.title = `${main.querySelector("h1, h2").textContent} · facecone`;
  updateHeaderLinks();
  if (!isFirstRender) main.focus({ preventScroll: true });
}

function updateHeaderLinks() {
  for (const link of document.querySelectorAll("header a")) link.href = buildPageUrl(link.pathname);
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = link.pathname === location.pathname ? "page" : null;
    link.hidden = !session.principal || !isPageAvailable(link.pathname);
  }
}

async function loadPage(signal) {
  if (!session.principal) {
    // The session cookie is HttpOnly, so localStorage.signedIn records whether one was set.
    if ((await waitUntilReady(main, signal)).needs_key && !localStorage.signedIn) {
      setChildren(toolbar, createThemeToggle());
      return renderSignInPage();
    }
    session.principal = await api.get("/v1/session");
  }
  const galleries = (await api.get("/v1/galleries")).items;
  signal.throwIfAborted();
  session.gallery = selectGallery(galleries);
  setChildren(
    toolbar,
    createGallerySelect(galleries),
    createThemeToggle(),
    localStorage.signedIn && createButton("Sign out", signOut, "ghost"),
  );
  if (!session.gallery) return renderUnknownGallery(getUrlGalleryName(), galleries);
  updateUrlQuery({ gallery: session.gallery.name });
  if (!hasModel() && MODEL_PATHS.includes(location.pathname)) return renderNoModel();
  const renderPage = ROUTES[location.pathname] ?? renderUnknownPage;
  return [createModelNotice(), await renderPage(new URLSearchParams(location.search), signal)];
}

/** Return the gallery in the URL or, only if the URL names none, the last one that was chosen. */
function selectGallery(galleries) {
  const findGallery = (name) => galleries.find((gallery) => gallery.name === name);
  if (getUrlGalleryName()) return findGallery(getUrlGalleryName());
  return findGallery(localStorage.gallery) ?? findGallery("default") ?? galleries[0];
}

function createModelNotice() {
  const { model, notice } = session.gallery;
  const href = buildPageUrl("/settings", { section: "model" });
  return (
    model === "classic" &&
    h(
      "p.notice",
      notice ?? "This gallery's model, classic, knows people only under one camera and light.",
      hasScope("admin") && [" ", h("a", { href }, "Change the model")],
    )
  );
}

// Links navigate without a document load, which would discard the File objects of uploads.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  const isPageLink = link?.origin === location.origin && link.pathname in ROUTES && !link.hash;
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || link?.target;
  if (!isPageLink || opensElsewhere || event.defaultPrevented) return;
  event.preventDefault();
  navigate(link.href);
});
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("popstate", () => showCurrentPage(getSavedScrollPosition()));
addEventListener("renderpage", ({ detail }) => showCurrentPage(detail.scrollPosition));
addEventListener("undoable", ({ detail }) => showUndoToast(detail));
addEventListener("keydown", handleUndoShortcut);
addEventListener("signedout", clearSession);
applyTheme();
showCurrentPage(getSavedScrollPosition());
