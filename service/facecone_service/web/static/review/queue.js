import { api } from "../api.js";
import { createButton } from "../components.js";
import { h, setChildren, showToast } from "../dom.js";

const PAGE_SIZE = 48;
const MAX_PAGE_SIZE = 1000;
const STALE_ITEM_CODES = ["unknown_group", "unknown_track", "unknown_person"];

/**
 * A paged list of cards that is read again after each action, because naming one card can change
 * or remove others. The browser's history stores its length and the index of the focused card.
 */
export class ReviewQueue {
  element = h(".stack");
  cards = [];
  #options;
  #items = [];
  #cursor = null;
  #cardsByContent = new Map();
  #lastLoad = Promise.resolve();
  #list = h("ul.review-cards", { onfocusin: () => this.#savePosition() });
  #moreButton = createButton("Show more", () => this.#load(PAGE_SIZE, true));
  #observer = new IntersectionObserver(
    (entries) => entries.at(-1).isIntersecting && this.#moreButton.click(),
    { rootMargin: "400px" },
  );

  /** `options` are `path`, `query`, `emptyState`, `createCard(item)`, `onRender(items)`, `signal`. */
  constructor(options) {
    this.#options = options;
    setChildren(this.element, this.#list, this.#moreButton, options.emptyState);
  }

  /** Load the cards that this history entry showed, and focus the same index once attached. */
  async restore() {
    const { cardCount = 0, focusIndex = -1 } = history.state?.review ?? {};
    await this.#load(cardCount + 1);
    if (focusIndex >= 0) setTimeout(() => this.#focusCard(focusIndex, { preventScroll: true }));
  }

  /** Run the `action` of `card`. Unless it returns a falsy value, reload and keep the position. */
  async runAction(card, action) {
    card.focus({ preventScroll: true });
    const cardIndex = this.cards.indexOf(card);
    try {
      if (!(await action())) return;
    } catch (error) {
      if (!STALE_ITEM_CODES.includes(error.cause?.code)) throw error;
      showToast("That had changed in the meantime. The list is now up to date.");
    }
    await this.#load(this.#items.length);
    if (!this.element.contains(document.activeElement)) this.#focusCard(cardIndex);
  }

  /** Read about `itemCount` items, after any pending load, to append or to replace the list. */
  #load(itemCount, isAppending = false) {
    const loadItems = async () => {
      if (isAppending && !this.#cursor) return;
      const { path, query, signal } = this.#options;
      let [items, cursor] = [[], isAppending ? this.#cursor : null];
      do {
        const limit = Math.min(Math.max(itemCount - items.length, PAGE_SIZE), MAX_PAGE_SIZE);
        const page = await api.get(path, { ...query, limit, after: cursor }, { signal });
        [items, cursor] = [[...items, ...page.items], page.next];
      } while (cursor && items.length < itemCount);
      const allItems = isAppending ? [...this.#items, ...items] : items;
      this.#items = [...new Map(allItems.map((item) => [item.id, item])).values()];
      this.#cursor = cursor;
      this.#render();
    };
    return (this.#lastLoad = this.#lastLoad.then(loadItems, loadItems));
  }

  /** An unchanged card stays attached, so it keeps its focus and its loaded images. */
  #render() {
    const { createCard, emptyState, onRender } = this.#options;
    const cardsByContent = new Map(
      this.#items.map((item) => {
        const content = JSON.stringify(item);
        return [content, this.#cardsByContent.get(content) ?? createCard(item)];
      }),
    );
    for (const [content, card] of this.#cardsByContent)
      if (!cardsByContent.has(content)) card.remove();
    this.#cardsByContent = cardsByContent;
    this.cards = [...cardsByContent.values()];
    let nextCard = this.#list.firstElementChild;
    for (const card of this.cards) {
      if (card === nextCard) nextCard = card.nextElementSibling;
      else this.#list.insertBefore(card, nextCard);
    }
    this.#moreButton.hidden = !this.#cursor;
    this.#observer.disconnect(); // observing again reports a button that is still in view
    this.#observer.observe(this.#moreButton);
    emptyState.hidden = this.cards.length > 0;
    onRender(this.#items);
    this.#savePosition();
  }

  #focusCard(index, options) {
    (this.cards[index] ?? this.cards.at(-1))?.focus(options);
  }

  #savePosition() {
    const index = this.cards.findIndex((card) => card.contains(document.activeElement));
    const focusIndex = index >= 0 ? index : history.state?.review?.focusIndex;
    const review = { cardCount: this.cards.length, focusIndex };
    history.replaceState({ ...history.state, review }, "");
  }
}
