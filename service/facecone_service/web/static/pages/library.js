import { api } from "../api.js";
import { createButton, createEmptyState, createHeading } from "../components.js";
import { h, setChildren, showToast } from "../dom.js";
import { formatCount, formatFileSize, joinWithDots, splitSourcePath } from "../format.js";
import { showRemoveLibraryDialog } from "../libraries/dialogs.js";
import {
  countFiles,
  FILE_STATE_LABELS,
  pollLibraries,
  renderLibraryStatus,
} from "../libraries/status.js";
import { LiveList } from "../live-list.js";
import { buildPageUrl, navigate } from "../navigation.js";

const FILE_STATE_HINTS = {
  offline: "The file is missing. Its tracks stay searchable.",
  skipped: "Neither a video nor a photo.",
};

/** Return one library's progress, actions and files. `query` has its `id`, and a file `state`. */
export async function renderLibraryPage(query, signal) {
  const path = `libraries/${encodeURIComponent(query.get("id"))}`;
  let library = await api.get(path);
  const [status, warnings] = [h(".card.stack", { "aria-label": "Status", role: "group" }), h("ul")];
  const warningPanel = h("details.notice", h("summary"), warnings);
  const files = new LiveList({
    path: `${path}/files`,
    labels: { "": "All", ...FILE_STATE_LABELS },
    state: query.get("state"),
    renderRow: (file) => createFileRow(file, library.directory),
    renderEmpty: (state) =>
      state
        ? createEmptyState("No files in this state", "Choose All to see every file.")
        : createEmptyState("No files yet", "Videos and photos appear here as they are found."),
  });
  const createSyncButton = (label, query) =>
    createButton(label, async () => {
      library = await api.post(`${path}/sync`, null, { query });
      renderLibrary();
      requestUpdate();
    });
  const retryButton = createSyncButton("Retry failed files", { retry_failed: true });
  const restoreButton = createSyncButton("Restore deleted scans", { restore_deleted: true });

  function renderLibrary() {
    renderLibraryStatus(status, library);
    files.setCounts({ "": countFiles(library), ...library.files });
    retryButton.hidden = !library.files.failed;
    restoreButton.hidden = !library.files.deleted;
    warningPanel.hidden = !library.warnings.length;
    warningPanel.firstChild.textContent = formatCount(library.warnings.length, "warning");
    setChildren(
      warnings,
      library.warnings.map((warning) => h("li", warning)),
    );
  }

  async function updateLibrary() {
    try {
      library = await api.get(path);
      renderLibrary();
      await files.update();
    } catch (error) {
      if (error.cause?.code !== "unknown_library") throw error;
      leavePage();
    }
    return [library];
  }

  function leavePage() {
    if (signal.aborted) return;
    navigate("/libraries");
    showToast(`The library ${library.directory} was removed.`);
  }

  renderLibrary();
  await files.reload();
  const requestUpdate = pollLibraries(signal, [library], updateLibrary);
  const removeLibrary = async () => (await showRemoveLibraryDialog(library)) && leavePage();
  return [
    h("a.back-link", { href: buildPageUrl("/libraries") }, "All libraries"),
    createHeading(
      splitSourcePath(library.directory)[1] || library.directory,
      library.directory,
      retryButton,
      restoreButton,
      createSyncButton("Sync now"),
      createButton("Remove", removeLibrary, "danger"),
    ),
    status,
    warningPanel,
    files.element,
  ];
}

function createFileRow(file, libraryDirectory) {
  const [directory, filename] = splitSourcePath(file.path);
  const subtitle = joinWithDots(
    formatFileSize(file.size),
    directory.slice(libraryDirectory.length + 1),
    FILE_STATE_HINTS[file.state],
  );
  const error = file.error?.replace(file.path, () => filename);
  return h(
    file.scan_id ? "a" : "div",
    { href: file.scan_id && buildPageUrl("/scans", { id: file.scan_id }) },
    h("div", h("strong", filename), h("span.muted", subtitle), h("span.row-error", error)),
    h(`span.badge.${file.state}`, FILE_STATE_LABELS[file.state]),
  );
}
