// The panel that shows the upload queue on every page.

import { createButton } from "../components.js";
import { h, setChildren } from "../dom.js";
import { formatCount, formatDateTime, joinWithDots } from "../format.js";
import { buildPageUrl } from "../navigation.js";
import { isUploadActive, queueUpload, removeUpload, uploadEvents, uploads } from "./queue.js";

const rowsByUpload = new Map();
const summary = h("summary");
const list = h("ul");
const removeAllButton = createButton("", removeAllUploads, "ghost");
const details = h("details", summary, list, h(".actions.end", removeAllButton));
const tray = h("section.upload-tray", { "aria-label": "Uploads", hidden: true }, details);

/** Add the tray to the document. It is hidden while the queue is empty. */
export function mountUploadTray() {
  document.getElementById("main").after(tray);
  uploadEvents.addEventListener("change", ({ detail: upload }) => {
    const hadFocus = tray.contains(document.activeElement);
    renderUpload(upload);
    renderSummary();
    if (hadFocus && !tray.contains(document.activeElement))
      (tray.hidden ? document.getElementById("main") : summary).focus({ preventScroll: true });
  });
}

/** Cancel the active uploads or, if there are none, dismiss the rest. */
function removeAllUploads() {
  const activeUploads = [...uploads].filter(isUploadActive);
  for (const upload of activeUploads.length ? activeUploads : [...uploads]) removeUpload(upload);
}

function renderSummary() {
  const activeCount = [...uploads].filter(isUploadActive).length;
  const failedCount = [...uploads].filter(({ state }) => state === "failed").length;
  summary.textContent = joinWithDots(
    activeCount ? `Uploading ${formatCount(activeCount, "file")}` : "Uploads",
    failedCount && `${failedCount} failed`,
  );
  removeAllButton.textContent = activeCount ? "Cancel all" : "Dismiss all";
  removeAllButton.hidden = uploads.size < 2;
  tray.hidden = !uploads.size;
}

function renderUpload(upload) {
  if (!uploads.has(upload)) {
    rowsByUpload.get(upload)?.element.remove();
    return rowsByUpload.delete(upload);
  }
  if (!rowsByUpload.has(upload)) {
    rowsByUpload.set(upload, createRow(upload));
    list.append(rowsByUpload.get(upload).element);
    details.open = true;
  }
  rowsByUpload.get(upload).update();
}

/** The row's elements persist while it is active, so that progress cannot lose a click. */
function createRow(upload) {
  const { name } = upload.file;
  const progressBar = h("progress", { "aria-label": `Upload of ${name}` });
  const status = h(".upload-status");
  const removeButton = createButton("", () => removeUpload(upload), "ghost");
  const galleryLabel = h("span.muted", `Gallery: ${upload.client.galleryName}`);
  const element = h("li", h("div", h("strong", name), galleryLabel), removeButton, status);
  let renderedState;
  const update = () => {
    progressBar.value = upload.progress;
    if (upload.state === renderedState) return;
    renderedState = upload.state;
    removeButton.textContent = isUploadActive(upload) ? "Cancel" : "Dismiss";
    removeButton.ariaLabel = `${removeButton.textContent} ${name}`;
    setChildren(status, upload.state === "sending" ? progressBar : createStatus(upload));
    if (!["failed", "duplicate"].includes(upload.state)) return;
    list.prepend(element);
    details.open = true;
  };
  return { element, update };
}

function createStatus(upload) {
  const { state, scan, error, client } = upload;
  if (state === "waiting") return h("p.muted", "Waiting…");
  const createResendButton = (label, query) =>
    createButton(label, () => queueUpload(upload, query));
  if (state === "failed")
    return [
      h("p.alert", { role: "alert" }, error.message.replace(/^The request is/, "The file is")),
      (error.isTransient || error.status === 401) && createResendButton("Try again"),
    ];
  const href = buildPageUrl("/scans", { id: scan.id, gallery: client.galleryName });
  if (state === "done") return h("p", "Uploaded. ", h("a", { href }, "Open the scan"));
  const message = `This file was already added on ${formatDateTime(scan.created)}.`;
  return [
    h("p.notice", { role: "status" }, message),
    h("a.button", { href, onclick: () => removeUpload(upload) }, "Open the earlier scan"),
    createResendButton("Scan again", { reuse: false }),
  ];
}
