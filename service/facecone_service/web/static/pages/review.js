import { createEmptyState, createHeading } from "../components.js";
import { createGroupCard, createTrackCard } from "../review/cards.js";
import { MergeSelection } from "../review/merge.js";
import { ReviewQueue } from "../review/queue.js";
import { createViewLinks } from "../view-links.js";

const FOCUS_OFFSETS = { ArrowDown: 1, ArrowRight: 1, j: 1, ArrowUp: -1, ArrowLeft: -1, k: -1 };
const VIEW_LABELS = { groups: "Without a name", unclear: "Unclear", ignored: "Ignored" };
const VIEWS = {
  groups: {
    path: "groups",
    emptyText: ["Nothing to review", "Faces without a name gather here after a scan, by person."],
  },
  unclear: {
    path: "tracks",
    query: { needs_review: true },
    emptyText: ["No unclear faces", "Faces that almost match somebody gather here."],
  },
  ignored: {
    path: "groups",
    query: { ignored: true },
    emptyText: ["Nothing is ignored", "Groups that you ignore can be restored from here."],
  },
};

/** Return the queue of unnamed groups, unclear tracks or ignored groups, as `view` selects. */
export async function renderReviewPage(query, signal) {
  const view = Object.hasOwn(VIEWS, query.get("view")) ? query.get("view") : "groups";
  const merge = new MergeSelection();
  const queue = new ReviewQueue({
    path: VIEWS[view].path,
    query: { ...VIEWS[view].query, order: "evidence" },
    emptyState: createEmptyState(...VIEWS[view].emptyText),
    createCard: (item) =>
      view === "unclear" ? createTrackCard(item, queue) : createGroupCard(item, queue, merge),
    onRender: (items) => merge.update(items, queue.cards),
    signal,
  });
  await queue.restore();
  document.addEventListener("keydown", (event) => handleKeyDown(event, queue, merge), { signal });
  return [
    createHeading(
      "Review",
      "Name somebody once, and they are named in all the footage. Arrow keys move between cards.",
    ),
    createViewLinks("/review", VIEW_LABELS, view),
    merge.banner,
    queue.element,
  ];
}

function handleKeyDown(event, { cards }, merge) {
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (
    hasModifier ||
    event.target.closest("input, select") ||
    document.querySelector("dialog[open]")
  )
    return;
  if (event.key === "Escape") return merge.cancel();
  const focusedCard = event.target.closest(".review-card");
  const movesFocus = event.key in FOCUS_OFFSETS;
  const target = movesFocus
    ? cards[focusedCard ? cards.indexOf(focusedCard) + FOCUS_OFFSETS[event.key] : 0]
    : focusedCard?.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (movesFocus) target.focus();
  else if (!event.repeat) target.click();
}
