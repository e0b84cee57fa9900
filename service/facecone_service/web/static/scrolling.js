// Scroll restoration for pages that render asynchronously and lists that load as they scroll.

const USER_INPUT_EVENTS = ["wheel", "pointerdown", "keydown"];

/** The position to scroll to once the page is tall enough, or null. */
let pendingPosition = null;

/** Return the vertical scroll position, or the one that is being restored. */
export const getScrollPosition = () => pendingPosition ?? scrollY;

/** Store the scroll position in the current entry of the browser's history. */
export const saveScrollPosition = () =>
  history.replaceState({ ...history.state, scrollPosition: getScrollPosition() }, "");

/** Return the scroll position that is stored in the current entry of the browser's history. */
export const getSavedScrollPosition = () => history.state?.scrollPosition ?? 0;

/** Scroll to `position`, and again whenever the page grows, until it is reached or a user acts. */
export function restoreScrollPosition(position) {
  scrollTo(0, position);
  pendingPosition = scrollY < position - 1 ? position : null;
}

history.scrollRestoration = "manual";
addEventListener("scrollend", saveScrollPosition);
for (const type of USER_INPUT_EVENTS) addEventListener(type, () => (pendingPosition = null));
new ResizeObserver(() => pendingPosition && restoreScrollPosition(pendingPosition)).observe(
  document.body,
);
