import { hasModel, hasScope } from "../api.js";
import { createHeading } from "../components.js";
import { h } from "../dom.js";
import { buildPageUrl } from "../navigation.js";
import { renderAuditLogSection } from "./settings/audit-log.js";
import { renderCameraSettingsSection } from "./settings/cameras.js";
import { renderFalseNameRateSection } from "./settings/false-name-rate.js";
import { renderGallerySection } from "./settings/galleries.js";
import { renderKeySection } from "./settings/keys.js";
import { renderModelSection } from "./settings/model.js";
import { renderPendingSecrets } from "./settings/secrets.js";
import { renderWebhookSection } from "./settings/webhooks.js";

const SECTIONS = [
  { id: "galleries", label: "Galleries", scope: "identify", render: renderGallerySection },
  { id: "false-names", label: "False names", scope: "admin", render: renderFalseNameRateSection },
  { id: "model", label: "Model", scope: "admin", render: renderModelSection },
  { id: "cameras", label: "Cameras", scope: "admin", render: renderCameraSettingsSection },
  { id: "webhooks", label: "Webhooks", scope: "admin", render: renderWebhookSection },
  { id: "keys", label: "API keys", scope: "admin", render: renderKeySection },
  { id: "audit", label: "Audit log", scope: "admin", render: renderAuditLogSection },
];

/** Return the settings page, with the section that the query parameter `section` names. */
export async function renderSettingsPage(parameters, signal) {
  const sections = SECTIONS.filter(
    ({ id, scope }) => hasScope(scope) && (id !== "cameras" || hasModel()),
  );
  const currentSection = sections.find(({ id }) => id === parameters.get("section")) ?? sections[0];
  const links = sections.map(({ id, label }) => {
    const href = buildPageUrl("/settings", { section: id });
    return h("a", { href, "aria-current": id === currentSection.id && "page" }, label);
  });
  return [
    createHeading("Settings", !hasScope("admin") && "Changing settings requires an admin key."),
    h(
      ".settings",
      h(".settings-menu", { role: "navigation", "aria-label": "Settings" }, links),
      h("section.stack", renderPendingSecrets(), await currentSection.render(signal)),
    ),
  ];
}
