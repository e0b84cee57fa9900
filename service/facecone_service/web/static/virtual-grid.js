import { api } from "./api.js";
import { createButton } from "./components.js";
import { h } from "./dom.js";

const FIRST_PAGE_SIZE = 60;
const PAGE_SIZE = 300;
const OVERSCAN_ROW_COUNT = 3;
const PREFETCH_ROW_COUNT = 12;
const IMAGE_DELAY_MS = 120;

/**
 * Return a grid of the items at `path`, as `createPagedList` does, that has elements only for the
 * rows in view. `renderItem` must return list items of equal height.
 *
 * The grid follows the scrolling of `options.scroller`, by default the page, until `options.signal`
 * aborts. It omits the item whose id is `options.excludedId`.
 */
export async function createVirtualGrid(path, query, renderItem, emptyState, options) {
  const { signal, scroller, excludedId } = options;
  const items = [];
  let cursor;
  const loadPage = async (limit) => {
    const page = await api.get(path, { ...query, limit, after: cursor });
    items.push(...page.items.filter(({ id }) => id !== excludedId));
    cursor = page.next;
  };
  await loadPage(FIRST_PAGE_SIZE);
  if (!items.length) return emptyState;
  const createElements = (start, end) =>
    items.slice(start, end).map((item, offset) => {
      const position = {
        ariaPosInSet: start + offset + 1,
        ariaSetSize: cursor ? -1 : items.length,
      };
      return Object.assign(renderItem(item), position);
    });
  const list = h("ul.grid", createElements(0, items.length));
  const container = h(".virtual-grid", list);
  let [startIndex, endIndex] = [0, items.length];

  // New rows get their images once no row has been added for a moment, so that fast scrolling
  // requests none of those that it passes.
  let imageTimer;
  const loadImages = () => {
    for (const image of list.querySelectorAll("img:not([src])")) image.src = image.dataset.src;
  };
  const deferImages = (elements) => {
    for (const image of elements.flatMap((element) => [...element.querySelectorAll("img")])) {
      image.dataset.src = image.src;
      image.removeAttribute("src");
      clearTimeout(imageTimer);
      imageTimer = setTimeout(loadImages, IMAGE_DELAY_MS);
    }
    return elements;
  };
  /** Render `items[start:end]`. Elements that remain are not moved, so they keep the focus. */
  const renderRange = (start, end) => {
    for (const [offset, element] of [...list.children].entries())
      if (startIndex + offset < start || startIndex + offset >= end) element.remove();
    list.prepend(...deferImages(createElements(start, Math.min(startIndex, end))));
    list.append(...deferImages(createElements(Math.max(endIndex, start), end)));
    [startIndex, endIndex] = [start, end];
  };
  const updateRows = () => {
    if (!container.isConnected) return;
    const { gridTemplateColumns, rowGap } = getComputedStyle(list);
    const columnCount = gridTemplateColumns.split(" ").length;
    const rowHeight = list.firstChild.getBoundingClientRect().height + parseFloat(rowGap);
    const rowCount = Math.ceil(items.length / columnCount);
    const view = scroller?.getBoundingClientRect() ?? { top: 0, height: innerHeight };
    const topRow = Math.floor((view.top - container.getBoundingClientRect().top) / rowHeight);
    const startRow = Math.max(0, Math.min(topRow, rowCount - 1) - OVERSCAN_ROW_COUNT);
    const endRow = startRow + Math.ceil(view.height / rowHeight) + 2 * OVERSCAN_ROW_COUNT + 1;
    renderRange(startRow * columnCount, Math.min(endRow * columnCount, items.length));
    container.style.height = `${rowCount * rowHeight}px`;
    container.style.paddingTop = `${startRow * rowHeight}px`;
    if (cursor && endRow + PREFETCH_ROW_COUNT >= rowCount) moreButton.click();
  };
  const moreButton = createButton("Show more", async () => {
    moreButton.disabled = true;
    try {
      await loadPage(PAGE_SIZE);
      moreButton.hidden = !cursor;
    } finally {
      moreButton.disabled = false;
    }
    updateRows();
  });
  moreButton.hidden = !cursor;
  new ResizeObserver(() => requestAnimationFrame(updateRows)).observe(container);
  (scroller ?? window).addEventListener("scroll", updateRows, { signal });
  addEventListener("resize", updateRows, { signal });
  return h(".stack", container, moreButton);
}
