// The controls that attach a scan's original, keep it on the server, and remove it.

import { buildFormData } from "../api.js";
import { createButton, createDropzone } from "../components.js";
import { confirmDeletion } from "../dialogs.js";
import { h, setChildren } from "../dom.js";
import { splitSourcePath } from "../format.js";
import { computeSha256 } from "./sha256.js";

/** Return a dropzone that passes a file to `onVerified` only if it has the content of `scan`. */
export function createOriginalPrompt(scan, onVerified, signal) {
  const [directory, filename] = splitSourcePath(scan.paths[0] ?? scan.source);
  const result = h(".stack");
  let checkController = new AbortController();

  async function verifyFile([file]) {
    if (!file) return;
    checkController.abort();
    checkController = new AbortController();
    const checkSignal = AbortSignal.any([signal, checkController.signal]);
    const progressBar = h("progress", { value: 0, "aria-label": "Progress of the check" });
    const onProgress = (fraction) => (progressBar.value = fraction);
    setChildren(result, h(".labeled-progress", progressBar, h("span.muted", "Checking the file")));
    const digest = await computeSha256(file, checkSignal, onProgress).catch(() => null);
    if (checkSignal.aborted) return;
    if (digest === scan.sha256) return onVerified(file);
    const message = digest
      ? `${file.name} is not the file that was scanned. Choose the unchanged ${filename}.`
      : `${file.name} cannot be read.`;
    setChildren(result, h("p.alert", { role: "alert" }, message));
  }

  const hint = `or choose ${filename}. It stays in your browser, unless you then keep it.`;
  const dropzone = createDropzone("Drop the original here to watch it", hint, verifyFile);
  dropzone.control.multiple = false;
  const explanation = scan.offline
    ? `This file is missing from ${directory}. Is its disk connected?`
    : `The server cannot play this file from ${directory}: it has moved or changed, or is not in a library.`;
  return h(".stack.original-prompt", directory && h("p.notice", explanation), dropzone, result);
}

/** Return the control that uploads `file` as the original of `scan`, and then calls `onKept`. */
export function createKeepControl(client, scan, file, onKept) {
  const progressBar = h("progress", { hidden: true, "aria-label": "Progress of the upload" });
  const keepButton = createButton("Keep on the server", async () => {
    [keepButton.disabled, progressBar.hidden] = [true, false];
    try {
      const onProgress = (fraction) => (progressBar.value = fraction);
      await client.put(`scans/${scan.id}/original`, buildFormData({ file }), { onProgress });
      if (keepButton.isConnected) await onKept();
    } finally {
      [keepButton.disabled, progressBar.hidden] = [false, true];
    }
  });
  return [h("span.muted", "Only this tab has the file, until a reload."), progressBar, keepButton];
}

/** Return the control that deletes the kept original of `scan`, and then calls `onRemoved`. */
export function createRemoveControl(client, scan, onRemoved) {
  const removeOriginal = async () => {
    const message = "The tracks and names stay. To watch it again, you need your own copy.";
    const onConfirm = () => client.delete(`scans/${scan.id}/original`);
    if (await confirmDeletion("Remove the file from the server?", message, "Remove", onConfirm))
      await onRemoved();
  };
  return [
    h("span.muted", "The server keeps this file."),
    createButton("Remove from the server", removeOriginal),
  ];
}
