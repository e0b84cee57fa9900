import { api } from "../api.js";
import { createButton, createEmptyState, createHeading } from "../components.js";
import { h } from "../dom.js";
import { showAddLibraryDialog } from "../libraries/dialogs.js";
import { pollLibraries, renderLibraryStatus } from "../libraries/status.js";
import { buildPageUrl, navigate, refreshPage } from "../navigation.js";
import { renderLibraryPage } from "./library.js";

const SUBTITLE = "Directories on the server whose videos and photos are kept scanned.";

const loadLibraries = async () => (await api.get("libraries", { limit: 1000 })).items;

/** Return the list of libraries, or one library's page if `query` has an `id`. */
export async function renderLibrariesPage(query, signal) {
  if (query.has("id")) return renderLibraryPage(query, signal);
  const [libraries, { directories: roots }] = await Promise.all([
    loadLibraries(),
    api.get("libraries/directories"),
  ]);
  const statusById = new Map(libraries.map(({ id }) => [id, h(".stack")]));
  const renderStatus = (library) => renderLibraryStatus(statusById.get(library.id), library);
  const createCard = (library) =>
    h(
      "li",
      h(
        "a.card.stack.library-card",
        { href: buildPageUrl("/libraries", { id: library.id }) },
        h("h2", library.directory),
        renderStatus(library),
      ),
    );
  pollLibraries(signal, libraries, async () => {
    const currentLibraries = await loadLibraries();
    const ids = new Set(currentLibraries.map(({ id }) => id));
    if (!ids.symmetricDifference(statusById).size) currentLibraries.forEach(renderStatus);
    else if (!signal.aborted && !document.querySelector("dialog[open]")) refreshPage();
    return currentLibraries;
  });
  const addLibrary = async () => {
    const library = await showAddLibraryDialog(roots);
    if (library && !signal.aborted) navigate(`/libraries?id=${library.id}`);
  };
  const emptyText = "Add a directory, and its new files are scanned as they arrive.";
  const canAdd = roots.length > 0;
  return [
    createHeading(
      "Libraries",
      SUBTITLE,
      canAdd && createButton("Add a library", addLibrary, "primary"),
    ),
    h("ul.stack", libraries.map(createCard)),
    canAdd ? !libraries.length && createEmptyState("No libraries yet", emptyText) : explainRoots(),
  ];
}

const explainRoots = () =>
  h(
    "section.card.stack",
    h("h2", "No directory is allowed yet"),
    h(
      "p",
      "This page can add only directories that the server's operator has allowed. ",
      "To allow some, restart facecone with their paths, separated by colons:",
    ),
    h("p", h("code", "FACECONE_LIBRARY_ROOTS=/mnt/footage:/mnt/photos facecone serve")),
    h(
      "p.muted",
      "With Docker, also mount them into the container. On the server itself, ",
      h("code", "facecone library add DIRECTORY"),
      " adds any directory.",
    ),
  );
