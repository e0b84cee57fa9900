import { api } from "../api.js";
import { createButton } from "../components.js";
import { confirmDeletion } from "../dialogs.js";
import { h } from "../dom.js";
import { formatDateTime } from "../format.js";
import { showConnectionDialog } from "./connection-dialog.js";
import { showCameraEditor } from "./options-dialog.js";
import { fetchPicture } from "./pictures.js";

const STATE_DESCRIPTIONS = {
  connecting: "Waiting for the first picture…",
  disabled: "Switched off. Switch it on under “Zones and options”.",
  unknown: "Waiting for facecone to report on this camera…",
};

// Replacing an equal text would clear the user's text selection.
const setText = (element, text) => element.textContent !== text && (element.textContent = text);

/** Return a card that is updated in place. It calls `onChange` after an edit or a removal. */
export function createCameraCard(onChange) {
  let camera;
  let isLive = false;
  const snapshot = h("img", { hidden: true });
  const [title, badge] = [h("strong"), h("span.badge")];
  const [offlineSince, description] = [h("p.offline-since"), h("p.muted")];
  const createAction = (label, showDialog, variant) =>
    createButton(label, async () => (await showDialog(camera)) && onChange(), variant);
  const buttons = [
    createAction("Edit", showConnectionDialog),
    createAction("Zones and options", showCameraEditor),
    createAction("Remove", confirmRemoval, "ghost"),
  ];
  const element = h(
    "li.card.stack",
    { tabindex: -1 },
    h(".media-frame.snapshot", snapshot),
    h(".heading", title, badge),
    h("div", offlineSince, description),
    h(".actions", buttons),
  );

  function showHealth(health) {
    const { state, offline_since } = health;
    isLive = state === "live";
    if (!isLive) snapshot.hidden = true;
    badge.className = `badge ${state}`;
    setText(badge, state);
    setText(offlineSince, offline_since ? `Offline since ${formatDateTime(offline_since)}` : "");
    setText(description, describeHealth(health));
  }

  function showCamera(newCamera) {
    camera = newCamera;
    setText(title, camera.name);
    snapshot.alt = `The latest picture of ${camera.name}`;
    for (const button of buttons) button.ariaLabel = `${button.textContent}: ${camera.name}`;
    showHealth(camera.health);
  }

  async function refreshPicture(signal) {
    const { top, bottom } = element.getBoundingClientRect();
    if (!isLive || bottom < -innerHeight || top > 2 * innerHeight) return;
    const jpeg = await fetchPicture(camera.id, signal);
    if (jpeg) {
      snapshot.src = URL.createObjectURL(jpeg);
      await Promise.allSettled([snapshot.decode()]);
      URL.revokeObjectURL(snapshot.src);
    }
    snapshot.hidden = !jpeg || !isLive;
  }

  return { element, showCamera, showHealth, refreshPicture };
}

function describeHealth({ state, error, width, height, fps }) {
  if (state === "live") return `${width}×${height} · ${Math.round(fps)} frames a second`;
  return error ? `${error}.` : STATE_DESCRIPTIONS[state];
}

function confirmRemoval({ id, name }) {
  const message =
    "Its tracks and events are erased with it. To keep them, edit the camera or switch it off.";
  return confirmDeletion(`Remove ${name}?`, message, "Remove", () => api.delete(`cameras/${id}`));
}
