import { createGalleryClient } from "./api.js";
import { createButton } from "./components.js";
import { h, showToast } from "./dom.js";
import { refreshPage } from "./navigation.js";

const UNDO_TIMEOUT_MS = 20_000;
const RECENT_ENTRY_COUNT = 10;
let undoToast = null;

/** Undo the history entry `entryId` through `client`, and render the page again. */
export async function undoEntry(client, entryId) {
  undoToast?.remove();
  const entry = await client.post(`history/${entryId}/undo`);
  showToast(`Undone: ${entry.description}`);
  refreshPage();
}

/** Offer to undo the history entry `entryId`, replacing the offer for any earlier entry. */
export async function showUndoToast({ galleryName, entryId }) {
  const client = createGalleryClient(galleryName);
  const label = h("span", "Saved");
  const undoButton = createButton("Undo", () => undoEntry(client, entryId), "undo", {
    "aria-keyshortcuts": "Control+Z Meta+Z",
  });
  const dismissButton = createButton("×", () => undoToast.remove(), "close", {
    "aria-label": "Dismiss",
  });
  undoToast?.remove();
  undoToast = showToast([label, undoButton, dismissButton], "info", UNDO_TIMEOUT_MS);
  const page = await client.get("history", { limit: RECENT_ENTRY_COUNT }).catch(() => null);
  const entry = page?.items.find(({ id }) => String(id) === entryId);
  if (entry) label.textContent = entry.description;
}

/** Activate the toast's Undo button on Ctrl+Z, except in a text field, which has its own undo. */
export function handleUndoShortcut(event) {
  const isShortcut = (event.ctrlKey || event.metaKey) && event.key === "z" && !event.shiftKey;
  if (!isShortcut || !undoToast?.isConnected || event.target.matches(":read-write")) return;
  event.preventDefault();
  undoToast.querySelector(".undo").click();
}
