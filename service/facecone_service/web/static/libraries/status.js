// A library's state, progress and file counts.

import { displayErrors, h, setChildren } from "../dom.js";
import { formatCount, formatDateTime, joinWithDots } from "../format.js";
import { poll } from "../polling.js";

const TICK_MS = 250;
const BUSY_INTERVAL_MS = 1000;
const IDLE_INTERVAL_MS = 15_000;
/** The minimum ratio of a pause to the preceding request, which counts every file. */
const MIN_PAUSE_RATIO = 10;
const LIBRARY_STATES = {
  syncing: { label: "Looking for files", badge: "running" },
  scanning: { label: "Scanning", badge: "running" },
  idle: { label: "Up to date", badge: "done" },
  offline: { label: "Offline", badge: "offline" },
};

/** The label of each state of a library's file. */
export const FILE_STATE_LABELS = {
  done: "Scanned",
  pending: "Pending",
  failed: "Failed",
  offline: "Offline",
  deleted: "Scan deleted",
  skipped: "Skipped",
};

/** Return whether `library` is being listed or scanned. */
export const isLibraryBusy = (library) => ["syncing", "scanning"].includes(library.state);

/** Return the number of files of `library`, in all states. */
export const countFiles = (library) => Object.values(library.files).reduce((sum, n) => sum + n, 0);

/** Show the state, counts, progress and error of `library` in `container`. */
export function renderLibraryStatus(container, library) {
  const { label, badge } = LIBRARY_STATES[library.state];
  const counts = Object.entries(FILE_STATE_LABELS)
    .filter(([state]) => library.files[state])
    .map(([state, text]) => `${library.files[state].toLocaleString("en")} ${text.toLowerCase()}`);
  const isScanning = library.state === "scanning";
  const summary = joinWithDots(
    isScanning && `${Math.floor(100 * library.progress)}%`,
    library.synced && formatCount(countFiles(library), "file"),
    ...counts,
    library.synced && `Last synced ${formatDateTime(library.synced)}`,
  );
  const offlineHint = "Its tracks stay searchable, and it comes back online by itself.";
  return setChildren(
    container,
    h(".actions", h(`span.badge.${badge}`, label), h("span.muted", summary)),
    isLibraryBusy(library) &&
      h("progress", { value: isScanning ? library.progress : null, "aria-label": "Progress" }),
    library.error && h("p.alert", library.error.replace(/\.?$/, ". "), offlineHint),
  );
}

/**
 * Call `update`, which resolves to the current libraries, repeatedly while the tab is visible.
 * Counting a large library is slow, so the pause grows with the duration of `update`.
 * `libraries` are the initial ones. Returns a function that ends the current pause.
 */
export function pollLibraries(signal, libraries, update) {
  const computePause = () => (libraries.some(isLibraryBusy) ? BUSY_INTERVAL_MS : IDLE_INTERVAL_MS);
  let dueTime = performance.now() + computePause();
  let isUpdateRequested = false;
  displayErrors(poll)(signal, TICK_MS, async () => {
    const startTime = performance.now();
    if (document.hidden || (startTime < dueTime && !isUpdateRequested)) return;
    isUpdateRequested = false;
    dueTime = startTime + BUSY_INTERVAL_MS; // applies if `update` rejects
    libraries = await update();
    const endTime = performance.now();
    const scaledPause = Math.min(MIN_PAUSE_RATIO * (endTime - startTime), IDLE_INTERVAL_MS);
    dueTime = endTime + Math.max(computePause(), scaledPause);
  });
  return () => (isUpdateRequested = true);
}
