import { session } from "../api.js";
import { createEmptyState, createHeading } from "../components.js";
import { displayErrors, h } from "../dom.js";
import { formatDateTime, formatDuration, joinWithDots, splitSourcePath } from "../format.js";
import { LiveList } from "../live-list.js";
import { buildPageUrl } from "../navigation.js";
import { poll } from "../polling.js";
import { createUploader } from "../upload.js";
import { removeUpload, uploadEvents, uploads } from "../uploads/queue.js";
import { isUnfinished, renderScanPage } from "./scan.js";

const POLL_INTERVAL_MS = 1000;
const IDLE_POLL_INTERVAL_MS = 5000;
const STATE_LABELS = {
  "": "All",
  queued: "Waiting",
  running: "Scanning",
  done: "Done",
  failed: "Failed",
};

/** Return the list of scans, or one scan's page if `query` has an `id`. */
export async function renderScansPage(query, signal) {
  if (query.has("id"))
    return renderScanPage(encodeURIComponent(query.get("id")), query.get("track"), signal);
  const list = new LiveList({
    path: "scans",
    isDescending: true,
    labels: STATE_LABELS,
    state: query.get("state"),
    renderRow: createScanRow,
    renderEmpty: (state) =>
      state
        ? createEmptyState("No scans in this state", "Choose All to see every scan.")
        : createEmptyState("No scans yet", "Drop a video above to see who is in it."),
  });
  await list.reload();
  followUploads(list, signal);
  let updateTime = performance.now();
  displayErrors(poll)(signal, POLL_INTERVAL_MS, async () => {
    const isIdle = !list.items.some(isUnfinished);
    if (document.hidden || (isIdle && performance.now() - updateTime < IDLE_POLL_INTERVAL_MS))
      return;
    await list.update();
    updateTime = performance.now();
  });
  const heading = createHeading("Scans", "Find everybody in a video or a photo.");
  return [heading, createUploader(), list.element];
}

/** Move each finished upload of this gallery from the tray to `list`, if that shows every state. */
function followUploads(list, signal) {
  const galleryName = session.gallery.name;
  const listUpload = displayErrors(async (upload) => {
    const isListable = upload.state === "done" && upload.client.galleryName === galleryName;
    if (!isListable || !uploads.has(upload) || list.state || signal.aborted) return;
    removeUpload(upload);
    await list.prependItem(upload.scan);
  });
  uploadEvents.addEventListener("change", ({ detail }) => listUpload(detail), { signal });
  uploads.forEach(listUpload);
}

function createScanRow(scan) {
  const stateIndicator =
    scan.state === "running"
      ? h("progress", { value: scan.progress, "aria-label": "Progress" })
      : h(`span.badge.${scan.state}`, STATE_LABELS[scan.state]);
  const [directory, filename] = splitSourcePath(scan.source);
  const subtitle = joinWithDots(
    // The date and time are those of the camera's clock, in any time zone of the browser.
    scan.captured && `Captured ${formatDateTime(scan.captured.slice(0, 19))}`,
    `Added ${formatDateTime(scan.created)}`,
    scan.duration && formatDuration(scan.duration),
    scan.kept_upload && "Kept for playback",
    directory,
  );
  return h(
    "a",
    { href: buildPageUrl("/scans", { id: scan.id }) },
    h("div", h("strong", filename), h("span.muted", subtitle), h("span.row-error", scan.error)),
    scan.offline && h("span.badge.offline", "File offline"),
    stateIndicator,
  );
}
