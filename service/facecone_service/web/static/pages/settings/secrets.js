// The server returns a key or a webhook's secret only once. It stays in memory, and on the page,
// until the user dismisses it, so that neither Escape nor a navigation can lose it.

import { session } from "../../api.js";
import { createButton } from "../../components.js";
import { h, showToast } from "../../dom.js";

const pendingSecrets = new Set();

/** Show `secret` from the next render on, only to the principal that is signed in now. */
export function addPendingSecret(title, hint, secret) {
  pendingSecrets.add({ title, hint, secret, actor: session.principal?.actor });
  scrollTo(0, 0);
}

/** Return a panel for each secret that the user has not dismissed. */
export const renderPendingSecrets = () =>
  [...pendingSecrets].filter(({ actor }) => actor === session.principal.actor).map(createPanel);

function createPanel(entry) {
  const input = h("input", { readonly: true, value: entry.secret, "aria-label": entry.title });
  const copySecret = () => {
    input.select();
    // navigator.clipboard does not exist on plain HTTP, where execCommand works too.
    const isCopied = document.execCommand("copy");
    showToast(isCopied ? "Copied." : "It is selected: copy it with your keyboard or menu.");
  };
  const dismissPanel = () => {
    pendingSecrets.delete(entry);
    panel.closest("main").focus();
    panel.remove();
  };
  const panel = h(
    ".card.stack.secret-panel",
    h("h2", entry.title),
    h("p", `Save it now: it cannot be shown again. ${entry.hint}`),
    input,
    h(
      ".actions",
      createButton("Copy", copySecret, "primary"),
      createButton("I have saved it", dismissPanel),
    ),
  );
  return panel;
}
