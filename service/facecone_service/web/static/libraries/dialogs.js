// The dialogs that add and remove a library.

import { api } from "../api.js";
import { createButton, createField } from "../components.js";
import { showFormDialog } from "../dialogs.js";
import { displayErrors, h, setChildren } from "../dom.js";
import { splitSourcePath } from "../format.js";

/** Let the user choose a directory under `roots`. Resolves to the new library, or to undefined. */
export function showAddLibraryDialog(roots) {
  const field = createField("Directory on the server", { name: "directory", required: true });
  const hint = "Its videos and photos are scanned, with all subdirectories. No file is changed.";
  return showFormDialog(
    "Add a library",
    [h("p.muted", hint), field, createDirectoryBrowser(roots, field.querySelector("input"))],
    "Add this directory",
    ({ directory }) => api.post("libraries", { directory }),
  );
}

/** Return a list of subdirectories, which writes the path that it shows to `input`. */
function createDirectoryBrowser(roots, input) {
  const attributes = { role: "group", "aria-label": "Directories", tabindex: -1 };
  const browser = h(".directory-browser", attributes);
  let latestRequestId = 0;

  /** `paths` lead from a root to the directory to show. Without any, the roots are shown. */
  async function openDirectory(paths) {
    const [requestId, parent] = [++latestRequestId, paths.at(-1)];
    const listing = parent
      ? await api.get("libraries/directories", { parent })
      : { directories: roots };
    if (requestId !== latestRequestId) return;
    const createEntry = (path) =>
      createButton(
        parent ? splitSourcePath(path)[1] : path,
        () => openDirectory([...paths, path]),
        "directory",
      );
    const hadFocus = browser.contains(document.activeElement);
    input.value = parent ?? "";
    input.scrollLeft = input.scrollWidth;
    setChildren(
      browser,
      paths.length > (roots.length === 1 ? 1 : 0) &&
        createButton("Up one level", () => openDirectory(paths.slice(0, -1)), "parent-directory"),
      listing.directories.map(createEntry),
      !listing.directories.length && h("p.muted", "No subdirectories."),
      listing.truncated && h("p.muted", "There are more. Type the path above to add one of them."),
    );
    browser.scrollTop = 0;
    browser.closest("dialog")?.querySelector(":scope > .alert").replaceChildren();
    if (hadFocus) browser.focus();
  }

  openDirectory([]);
  if (roots.length === 1) displayErrors(openDirectory)(roots);
  return browser;
}

/** Ask whether to keep or erase the tracks of `library`, and remove it. Resolves to true if so. */
export function showRemoveLibraryDialog(library) {
  const createOption = (value, label, hint) =>
    h(
      "label.option",
      h("input", { type: "radio", name: "erase", value, checked: value === "false" }),
      h("span", h("strong", label), " ", h("span.muted", hint)),
    );
  const eraseHint =
    "This cannot be undone, and takes a while for a large library. Enrolled people stay, " +
    "as do the scans of files that another library also has.";
  return showFormDialog(
    "Remove this library?",
    [
      h("p", h("strong", library.directory), " will no longer be watched. Its files are not touched."),
      h(
        "fieldset.library-removal",
        h("legend", "Its scans and tracks"),
        createOption("false", "Keep them.", "They stay searchable."),
        createOption("true", "Erase them.", eraseHint),
      ),
    ],
    "Remove",
    ({ erase }) => api.delete(`libraries/${library.id}`, { erase }),
    "danger",
  );
}
