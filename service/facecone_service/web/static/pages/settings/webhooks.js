import { api, session } from "../../api.js";
import { createButton, createEmptyState, createField } from "../../components.js";
import { confirmDeletion, showFormDialog } from "../../dialogs.js";
import { displayErrors, h, setChildren } from "../../dom.js";
import { formatDateTime } from "../../format.js";
import { refreshPage } from "../../navigation.js";
import { poll } from "../../polling.js";
import {
  createBadge,
  createChoice,
  createSectionHeading,
  createSettingsRow,
} from "./components.js";
import { addPendingSecret } from "./secrets.js";

const POLL_INTERVAL_MS = 1000;
const KIND_LABELS = {
  known: "A person is recognized",
  stranger: "A stranger is seen",
  changed: "A name is corrected",
  ended: "A visit ends",
  scan_done: "A scan finishes",
  scan_failed: "A scan fails",
};
const DEFAULT_KINDS = ["known", "stranger"];

/** Return the list of webhooks, whose delivery errors update until `signal` aborts. */
export async function renderWebhookSection(signal) {
  const list = h("ul.settings-list");
  const emptyState = createEmptyState(
    "No webhooks yet",
    "Add one to tell another program who is at the door, or that a scan is done.",
  );
  let rowsById = new Map();

  async function refreshWebhooks() {
    const webhooks = (await api.get("webhooks")).items;
    const previousRows = rowsById;
    rowsById = new Map(
      webhooks.map((webhook) => [
        webhook.id,
        previousRows.get(webhook.id) ?? createWebhookRow(webhook, refreshWebhooks),
      ]),
    );
    for (const [id, row] of previousRows) if (!rowsById.has(id)) row.element.remove();
    for (const webhook of webhooks) {
      const row = rowsById.get(webhook.id);
      row.showState(webhook);
      if (!row.element.parentNode) list.append(row.element);
    }
    emptyState.hidden = webhooks.length > 0;
  }

  await refreshWebhooks();
  displayErrors(poll)(signal, POLL_INTERVAL_MS, refreshWebhooks);
  return [
    createSectionHeading(
      "Webhooks",
      `facecone sends the events of the gallery ${session.gallery.name} to these addresses, and retries until they arrive.`,
      createButton("New webhook", createWebhook, "primary"),
    ),
    emptyState,
    list,
  ];
}

function createWebhookRow({ id, url, kinds }, onChanged) {
  const [badge, stateDetails] = [h("span"), h(".webhook-state")];
  let isEnabled;
  const toggleButton = createButton("", async () => {
    await api.patch(`webhooks/${id}`, { enabled: !isEnabled });
    await onChanged();
  });
  const deleteWebhook = async () => {
    const message = `${url} receives nothing more, not even the events that are still waiting.`;
    const onConfirm = () => api.delete(`webhooks/${id}`);
    if (await confirmDeletion("Delete this webhook?", message, "Delete", onConfirm))
      await onChanged();
  };
  const showState = ({ enabled, error, retry_at: retryAt }) => {
    if (enabled !== isEnabled) {
      toggleButton.textContent = enabled ? "Disable" : "Enable";
      toggleButton.ariaLabel = `${toggleButton.textContent} ${url}`;
    }
    isEnabled = enabled;
    const activeState = error ? ["Failing", "failed"] : ["Enabled", "done"];
    setChildren(badge, createBadge(...(enabled ? activeState : ["Disabled"])));
    const isPostponed = enabled && retryAt && new Date(retryAt) > new Date();
    setChildren(
      stateDetails,
      error && h("p.error-text", `Last error: ${error}`),
      isPostponed && h("p.muted", `The receiver asked to wait until ${formatDateTime(retryAt)}.`),
      !enabled && h("p.muted", "Once enabled, it receives the events that it missed."),
    );
  };
  const element = createSettingsRow({
    title: url,
    badges: badge,
    details: [kinds.map((kind) => KIND_LABELS[kind]).join(" · "), stateDetails],
    actions: [
      toggleButton,
      createButton("Delete", deleteWebhook, "danger", { "aria-label": `Delete ${url}` }),
    ],
  });
  return { element, showState };
}

async function createWebhook() {
  const choices = Object.entries(KIND_LABELS).map(([name, label]) =>
    createChoice(label, null, { type: "checkbox", name, checked: DEFAULT_KINDS.includes(name) }),
  );
  const fields = [
    createField("Address", {
      name: "url",
      inputmode: "url",
      required: true,
      placeholder: "https://example.com/hook",
    }),
    h("fieldset", h("legend", "Send an event when"), choices),
  ];
  const onSubmit = async ({ url, ...checkedKinds }) => {
    const kinds = Object.keys(checkedKinds);
    if (!/^https?:\/\//i.test(url.trim()) || !URL.canParse(url))
      throw new Error("Enter a full address that starts with https:// or http://.");
    if (!kinds.length) throw new Error("Choose at least one event.");
    const webhook = await api.post("webhooks", { url: url.trim(), kinds });
    const hint = "The receiver uses it to check that a message comes from facecone.";
    addPendingSecret(`Signing secret for ${webhook.url}`, hint, webhook.secret);
  };
  if (await showFormDialog("New webhook", fields, "Create", onSubmit)) refreshPage();
}
