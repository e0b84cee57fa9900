// Elements are constructed and never parsed from HTML, so user input cannot inject markup.

const TOAST_TIMEOUTS_MS = { info: 5000, error: 10_000 };
const toastContainer = document.getElementById("toasts");

/**
 * Create an element, in hyperscript notation: `h("a.button", { href }, "Open")`.
 *
 * `selector` is a tag (default: div) followed by classes. A plain object before the children
 * holds the attributes, in which `on*` values are event listeners and `style` is an object.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), displayErrors(value));
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(element, ...children);
}

/** Replace the children of `element` and return it. Flattens arrays; skips falsy values but 0. */
export function setChildren(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/**
 * Show `content` until a timeout, and return its element. `severity` is "info" or "error".
 * The timeout restarts while the toast has the pointer or the focus.
 */
export function showToast(content, severity = "info", timeoutMs = TOAST_TIMEOUTS_MS[severity]) {
  const toast = h(`p.toast.${severity}`, content);
  toastContainer.append(toast);
  const expire = () =>
    toast.matches(":hover, :focus-within") ? setTimeout(expire, timeoutMs) : toast.remove();
  setTimeout(expire, timeoutMs);
  return toast;
}

/** Move the toasts into the top modal dialog, outside of which everything is inert. */
export const raiseToasts = () =>
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).append(toastContainer);

/** Show the message of `error` in the top dialog, the sign-in form or a toast. */
export function showError(error) {
  if (error.name === "AbortError") return;
  const alert = [...document.querySelectorAll("dialog[open] > .alert, .sign-in .alert")].at(-1);
  if (!alert) return showToast(error.message, "error");
  alert.textContent = error.message;
  alert.scrollIntoView({ block: "nearest" });
}

/** Wrap `callback` so that its errors are passed to `showError`. */
export const displayErrors =
  (callback) =>
  async (...args) => {
    try {
      await callback(...args);
    } catch (error) {
      showError(error);
    }
  };
