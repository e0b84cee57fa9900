import { api } from "../api.js";
import { createButton, createEmptyState, createHeading } from "../components.js";
import { h } from "../dom.js";
import { formatUndoConflict } from "../error-messages.js";
import { formatDateTime, joinWithDots } from "../format.js";
import { createPagedList } from "../lists.js";
import { undoEntry } from "../undo.js";

/** Return the list of the gallery's namings, merges, splits, ignores and corrections. */
export async function renderHistoryPage() {
  const emptyState = createEmptyState(
    "Nothing to undo yet",
    "When you name, merge, split, ignore or correct something, it is listed here.",
  );
  return [
    createHeading("History", "Undo a mistake, even an older one. Erasing cannot be undone."),
    await createPagedList("ul.rows.card.history", "history", {}, createEntryRow, emptyState),
  ];
}

function createEntryRow(entry) {
  const { id, description, time, actor, undone, can_undo, conflict } = entry;
  const subtitle = joinWithDots(
    `Entry ${id}`,
    formatDateTime(time),
    actor.startsWith("key ") && actor,
  );
  const caption = h(
    "div",
    h("strong", description),
    h("span.muted", subtitle),
    conflict && h("span.conflict", formatUndoConflict(conflict, entry)),
  );
  const undoButton = createButton("Undo", () => undoEntry(api, id), "plain", {
    "aria-label": `Undo: ${description}`,
  });
  return h("li", h("div", caption, can_undo && undoButton, undone && h("span.badge", "undone")));
}
