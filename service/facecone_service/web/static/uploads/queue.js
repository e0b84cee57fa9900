// The upload queue, which outlives pages. It sends one file at a time.

import { buildFormData, createGalleryClient } from "../api.js";
import { waitUntilOnline } from "../connection.js";
import { showError } from "../dom.js";

const MAX_ATTEMPTS = 3;
const UNREADABLE_MESSAGE =
  "It cannot be read. It may be a directory, or have been moved or changed since you chose it.";

/** The uploaded files by scan id, which can play until the document is unloaded. */
export const filesByScanId = new Map();

/**
 * The uploads that are not dismissed. Each has a `file`, the `client` of its gallery, `progress`
 * and a `state`: "waiting", "sending", "failed" with an `error`, "done" or "duplicate" with a `scan`.
 */
export const uploads = new Set();

/** Emits "change" when an upload is added, changed or removed; its `detail` is the upload. */
export const uploadEvents = new EventTarget();

let lastTask = Promise.resolve();

/** Return whether `upload` is waiting or being sent. */
export const isUploadActive = (upload) => ["waiting", "sending"].includes(upload.state);

/** Queue `file` for the selected gallery. Resolves to the upload when its request has ended. */
export function addUpload(file, keep) {
  const upload = { file, client: createGalleryClient(), query: { keep, reuse: true } };
  uploads.add(upload);
  return queueUpload(upload);
}

/** Send the file of `upload` again, with `query` merged into its options. */
export function queueUpload(upload, query = {}) {
  Object.assign(upload.query, query);
  updateUpload(upload, { state: "waiting", progress: 0, controller: new AbortController() });
  lastTask = lastTask.then(() => uploads.has(upload) && runUpload(upload));
  return lastTask.then(() => upload);
}

/** Remove `upload` from the queue, and cancel it if it is active. */
export function removeUpload(upload) {
  // Once the whole body is sent, an abort cannot prevent the scan, so `runUpload` deletes it.
  if (upload.progress < 1) upload.controller.abort();
  uploads.delete(upload);
  updateUpload(upload, {});
}

function updateUpload(upload, values) {
  uploadEvents.dispatchEvent(new CustomEvent("change", { detail: Object.assign(upload, values) }));
}

async function runUpload(upload) {
  try {
    const scan = await sendFile(upload);
    const state = scan.duplicate_of === scan.id ? "duplicate" : "done";
    if (uploads.has(upload)) {
      filesByScanId.set(scan.id, upload.file);
      updateUpload(upload, { state, scan });
    } else if (state === "done") await upload.client.delete(`scans/${scan.id}`).catch(showError);
  } catch (error) {
    updateUpload(upload, { state: "failed", error });
  }
}

async function sendFile(upload) {
  const { file, client, query, controller } = upload;
  const onProgress = (progress) => updateUpload(upload, { progress });
  const options = { query, onProgress, signal: controller.signal };
  for (let attempt = 1; ; attempt++) {
    await checkReadable(file);
    updateUpload(upload, { state: "sending" });
    try {
      return await client.post("scans", buildFormData({ file }), options);
    } catch (error) {
      if (!error.isOffline || attempt === MAX_ATTEMPTS || !uploads.has(upload)) throw error;
      updateUpload(upload, { state: "waiting", progress: 0 });
      await waitUntilOnline();
    }
  }
}

/** XMLHttpRequest would report an unreadable `file` as a network error. */
async function checkReadable(file) {
  try {
    await file.slice(0, 1).arrayBuffer();
  } catch {
    throw new Error(UNREADABLE_MESSAGE);
  }
}

addEventListener("beforeunload", (event) => {
  if (uploads.values().some(isUploadActive)) event.preventDefault();
});
