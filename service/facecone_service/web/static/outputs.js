// The entry point for everything that leaves facecone as a file: exports and renders.

import { hasScope } from "./api.js";
import { createButton } from "./components.js";
import { showExportDialog } from "./outputs/export-dialog.js";
import { showDownloadsDialog } from "./outputs/render-cards.js";
import {
  showAnnotationDialog,
  showRedactionDialog,
  showReelDialog,
} from "./outputs/render-dialogs.js";

/**
 * Return the array of output buttons for exactly one of a `person`, a `scan`, or the `filters` of
 * an appearance search. It is empty unless the principal has the scope admin.
 */
export function createOutputActions({ person, scan, filters }) {
  if (!hasScope("admin")) return [];
  const selection = filters ?? (person ? { any: [person.id] } : { scan_id: scan.id });
  const hasTimeline = !scan || Boolean(scan.duration || scan.frame_rate);
  const hasTracks = !scan || scan.state === "done";
  const exportSelection = () => showExportDialog(selection, hasTimeline);
  return [
    hasTracks && createButton("Export", exportSelection),
    hasTracks && hasTimeline && createButton("Highlight reel", () => showReelDialog(selection)),
    !filters && createButton("Redact", () => showRedactionDialog({ person, scan })),
    scan && hasTracks && createButton("Annotate", () => showAnnotationDialog(scan)),
    !filters && createDownloadsButton(),
  ].filter(Boolean);
}

/** Return the button that lists the gallery's renders, or false without the scope admin. */
export const createDownloadsButton = () =>
  hasScope("admin") && createButton("Downloads", showDownloadsDialog);
