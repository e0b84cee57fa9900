import { hasModel, hasScope } from "./api.js";
import { renderEventsPage } from "./pages/events.js";
import { renderHistoryPage } from "./pages/history.js";
import { renderHomePage } from "./pages/home.js";
import { renderLibrariesPage } from "./pages/libraries.js";
import { renderLivePage } from "./pages/live.js";
import { renderPeoplePage } from "./pages/people.js";
import { renderReviewPage } from "./pages/review.js";
import { renderScansPage } from "./pages/scans.js";
import { renderSearchPage } from "./pages/search.js";
import { renderSettingsPage } from "./pages/settings.js";

/** The function that renders each path. The server lists the same paths in api/pages.py. */
export const ROUTES = {
  "/": renderHomePage,
  "/people": renderPeoplePage,
  "/scans": renderScansPage,
  "/libraries": renderLibrariesPage,
  "/search": renderSearchPage,
  "/review": renderReviewPage,
  "/live": renderLivePage,
  "/events": renderEventsPage,
  "/history": renderHistoryPage,
  "/settings": renderSettingsPage,
};

/** The scope that a page requires, if it is above "identify". */
const REQUIRED_SCOPES = {
  "/people": "enroll",
  "/search": "enroll",
  "/review": "enroll",
  "/events": "enroll",
  "/history": "enroll",
  "/libraries": "admin",
  "/settings": "admin",
};

/** The pages that need photos or video, which a gallery of vectors alone cannot process. */
export const MODEL_PATHS = ["/scans", "/libraries", "/search", "/review", "/live", "/events"];

/** Return whether the principal can use the page `path` in the selected gallery. */
export const isPageAvailable = (path) =>
  hasScope(REQUIRED_SCOPES[path] ?? "identify") && (hasModel() || !MODEL_PATHS.includes(path));
