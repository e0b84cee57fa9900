import { api } from "../api.js";
import { createButton, createHeading } from "../components.js";
import { confirmDeletion } from "../dialogs.js";
import { h, setChildren } from "../dom.js";
import { formatCount, joinWithDots, splitSourcePath } from "../format.js";
import { navigate } from "../navigation.js";
import { createOutputActions } from "../outputs.js";
import { isPhoto, isUnfinished } from "./properties.js";

/**
 * Create the heading, progress and warnings of a scan. Returns `{ element, update, isDeleting }`.
 * `update(scan)` changes elements in place, because replacing a button discards a click on it.
 */
export function createSummary(initialScan) {
  const [directory, filename] = splitSourcePath(initialScan.source);
  const subtitle = h("span");
  const outputActions = h(".output-actions");
  const deleteButton = createButton("", deleteScan, "danger");
  const progressBar = h("progress", { "aria-label": "Progress of the scan" });
  const progressLabel = h("span.muted");
  const progress = h(".labeled-progress", progressBar, progressLabel);
  const messages = h(".stack");
  let scan;
  let isDeleting = false;

  async function deleteScan() {
    const [title, submitLabel] = isUnfinished(scan)
      ? ["Cancel this scan?", "Cancel the scan"]
      : ["Delete this scan?", "Delete"];
    const message = "Its tracks and their faces are erased. Enrolled people stay.";
    const onConfirm = () => {
      isDeleting = true;
      return api.delete(`scans/${scan.id}`);
    };
    if (await confirmDeletion(title, message, submitLabel, onConfirm)) navigate("/scans");
    isDeleting = false;
  }

  function update(latest) {
    const previous = scan;
    scan = latest;
    const personIds = new Set(scan.tracks.flatMap((track) => track.person?.id ?? []));
    const text = joinWithDots(
      formatCount(scan.tracks.length, isPhoto(scan) ? "face" : "track"),
      `${formatCount(personIds.size, "person", "people")} named`,
      directory,
    );
    if (subtitle.textContent !== text) subtitle.textContent = text;
    if (!previous || isUnfinished(previous) !== isUnfinished(scan)) {
      deleteButton.textContent = isUnfinished(scan) ? "Cancel" : "Delete";
      setChildren(outputActions, scan.state === "done" && createOutputActions({ scan }));
    }
    progress.hidden = !isUnfinished(scan);
    progressBar.value = scan.progress;
    progressLabel.textContent =
      scan.state === "queued" ? "Waiting" : `Scanning, ${Math.floor(100 * scan.progress)}%`;
    if (previous?.error === scan.error && previous.warnings.length === scan.warnings.length) return;
    setChildren(
      messages,
      scan.error && h("p.alert", { role: "alert" }, scan.error),
      scan.warnings.map((warning) => h("p.notice", warning)),
    );
    messages.hidden = !messages.childElementCount;
  }

  update(initialScan);
  const heading = createHeading(filename, subtitle, outputActions, deleteButton);
  const element = h(".stack", heading, progress, messages);
  return { element, update, isDeleting: () => isDeleting };
}
