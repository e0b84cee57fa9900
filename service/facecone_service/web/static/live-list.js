// A paged list that follows the server without moving a row away from the pointer.

import { api } from "./api.js";
import { createButton } from "./components.js";
import { h, setChildren } from "./dom.js";
import { createPagedList } from "./lists.js";
import { updateUrlQuery } from "./navigation.js";

/**
 * A list of the items at `path`, with a filter for their `state`.
 *
 * `labels` has the filter's label for each state, and for "" (all). `renderRow(item)` returns a
 * row's content, and `renderEmpty(state)` what replaces an empty list. `state` is the initial
 * filter, and `isDescending` tells whether the server lists the highest id first.
 */
export class LiveList {
  #options;
  #rows = new Map();
  #version = 0;
  #content = h("div");
  #filterButtons;
  #reloadButton = createButton("Show new items", () => this.reload(), "ghost.reload");

  constructor(options) {
    this.#options = options;
    this.state = Object.hasOwn(options.labels, options.state) ? options.state : "";
    this.#filterButtons = Object.entries(options.labels).map(([value, label]) =>
      createButton([label, h("span.count")], () => this.#selectState(value), "chip", { value }),
    );
    const attributes = { role: "group", "aria-label": "Filter by state" };
    const filter = h(".actions", attributes, this.#filterButtons);
    this.element = h(".stack.live-list", h(".heading", filter, this.#reloadButton), this.#content);
  }

  /** The items that are listed. */
  get items() {
    return this.#rows.values().map((row) => row.item);
  }

  /** Show `counts` by state in the filter, and hide the states that have no items. */
  setCounts(counts) {
    for (const button of this.#filterButtons) {
      button.lastChild.textContent = counts[button.value].toLocaleString("en");
      button.hidden = !counts[button.value] && ![this.state, ""].includes(button.value);
    }
  }

  /** Replace the list with its first page. */
  async reload() {
    const { state } = this;
    const { path, renderEmpty } = this.#options;
    const [version, rows] = [++this.#version, new Map()];
    for (const button of this.#filterButtons) button.ariaPressed = button.value === state;
    const createRow = (item) => this.#createRow(rows, item);
    const emptyState = renderEmpty(state);
    const list = await createPagedList("ul.rows.card", path, { state }, createRow, emptyState);
    if (version !== this.#version) return;
    this.#version++; // discards the updates that began during the request
    this.#rows = rows;
    this.#reloadButton.classList.remove("available");
    setChildren(this.#content, list);
  }

  /** Insert a new `item` at the start, unless the filter excludes it. */
  async prependItem(item) {
    if (this.#rows.has(item.id) || ![item.state, ""].includes(this.state)) return;
    if (!this.#rows.size) return this.reload();
    this.#content.querySelector("ul").prepend(this.#createRow(this.#rows, item));
  }

  /** Update the first page's rows and the visible ones in place, and offer any new items. */
  async update() {
    const [version, { path, isDescending }, { state }] = [this.#version, this.#options, this];
    const rowElements = [...this.#content.querySelectorAll("li")];
    const visibleRows = rowElements.filter(isInViewport).map((li) => this.#rows.get(li.dataset.id));
    const { items, next } = await api.get(path, { state });
    const itemsById = new Map(items.map((item) => [item.id, item]));
    if (next && visibleRows.some(({ item }) => !itemsById.has(item.id))) {
      // A cursor is an exclusive id, so this page starts at the first visible row.
      const after = Number(visibleRows[0].item.id) + (isDescending ? 1 : -1);
      const page = await api.get(path, { state, after });
      for (const item of page.items) itemsById.set(item.id, item);
    }
    if (version !== this.#version) return;
    for (const item of itemsById.values()) this.#updateRow(item);
    this.#removeRows(visibleRows.filter(({ item }) => !itemsById.has(item.id)));
    const hasNewItems = items.some(({ id }) => !this.#rows.has(id));
    this.#reloadButton.classList.toggle("available", hasNewItems);
    if (!this.#rows.size && (hasNewItems || visibleRows.length)) await this.reload();
  }

  #selectState(state) {
    this.state = state;
    updateUrlQuery({ state });
    return this.reload();
  }

  #createRow(rows, item) {
    const element = h("li", { "data-id": item.id }, this.#options.renderRow(item));
    rows.set(item.id, { item, element });
    return element;
  }

  #updateRow(item) {
    const row = this.#rows.get(item.id);
    row?.element.classList.remove("outdated");
    if (!row || JSON.stringify(row.item) === JSON.stringify(item)) return;
    row.item = item;
    const [oldContent, newContent] = [row.element.firstChild, this.#options.renderRow(item)];
    // A link that stays in the document keeps its focus, and a click that has begun.
    if (oldContent.href === newContent.href) oldContent.replaceChildren(...newContent.childNodes);
    else oldContent.replaceWith(newContent);
  }

  /** While the list has the pointer or the focus, `rows` are only marked. */
  #removeRows(rows) {
    const isInUse = this.#content.matches(":hover, :focus-within");
    for (const { item, element } of rows) {
      element.classList.add("outdated");
      if (isInUse) continue;
      element.remove();
      this.#rows.delete(item.id);
    }
  }
}

function isInViewport(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}
