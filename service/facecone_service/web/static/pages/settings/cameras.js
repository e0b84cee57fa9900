import { session } from "../../api.js";
import { createButton, createEmptyState } from "../../components.js";
import { h } from "../../dom.js";
import { formatCount, joinWithDots } from "../../format.js";
import { createPagedList } from "../../lists.js";
import { buildPageUrl, refreshPage } from "../../navigation.js";
import { showCameraEditor } from "../cameras.js";
import { createBadge, createSectionHeading, createSettingsRow } from "./components.js";

/** Return the list of cameras, each with the button that opens its editor. */
export async function renderCameraSettingsSection() {
  return [
    createSectionHeading(
      "Cameras",
      `The rotation, cooldown and zones of each camera in the gallery ${session.gallery.name}.`,
      h("a.button", { href: buildPageUrl("/live") }, "Add or remove cameras"),
    ),
    await createPagedList(
      "ul.settings-list",
      "cameras",
      {},
      createCameraRow,
      createEmptyState("No cameras yet", "Add one on the Live page, and adjust it here."),
    ),
  ];
}

function createCameraRow(camera) {
  const { name, url, enabled, rotation, zones, cooldown } = camera;
  const editCamera = async () => (await showCameraEditor(camera)) && refreshPage();
  return createSettingsRow({
    title: name,
    badges: !enabled && createBadge("Switched off"),
    details: [
      url,
      joinWithDots(
        rotation ? `Rotated by ${rotation}°` : "Not rotated",
        zones.length ? formatCount(zones.length, "zone") : "whole picture",
        cooldown ? `cooldown of ${formatCount(cooldown, "second")}` : "no cooldown",
      ),
    ],
    actions: createButton("Zones and options", editCamera, "plain", {
      "aria-label": `Zones and options: ${name}`,
    }),
  });
}
