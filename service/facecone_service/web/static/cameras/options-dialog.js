import { api } from "../api.js";
import { createButton } from "../components.js";
import { showFormDialog } from "../dialogs.js";
import { displayErrors, h } from "../dom.js";
import { poll } from "../polling.js";
import { createCheckbox, createHintedField, selectChanges } from "./fields.js";
import { drawRotatedPicture, fetchPicture } from "./pictures.js";
import { createZoneEditor } from "./zone-editor.js";

const PICTURE_RETRY_INTERVAL_MS = 2000;

/**
 * Edit the rotation, zones and other options of the camera `id` on its picture.
 * Resolves to the saved camera, or to undefined if the dialog is dismissed.
 */
export async function showCameraEditor({ id }) {
  // The picture has the stored rotation, so a caller's outdated copy would misplace the zones.
  const camera = await api.get(`cameras/${id}`);
  if (document.querySelector("dialog[open] .camera-editor")) return; // a double click
  const zoneEditor = createZoneEditor(camera.zones);
  const canvas = h("canvas", { role: "img", "aria-label": `The picture of ${camera.name}` });
  const pictureStatus = h("p", { role: "status" }, "Loading the picture…");
  const stage = h(".zone-stage", canvas, pictureStatus, zoneEditor.layer);
  const rotationOutput = h("output.muted", { "aria-label": "Rotation" });
  let picture = createPlaceholder(camera.rotation);
  let quarterTurns = 0;
  const getRotation = () => (camera.rotation + 90 * quarterTurns) % 360;

  function drawPicture() {
    drawRotatedPicture(canvas, picture, quarterTurns);
    stage.style.setProperty("--aspect-ratio", canvas.width / canvas.height);
    rotationOutput.value = `${getRotation()}°`;
  }

  function rotatePicture(isClockwise) {
    quarterTurns = (quarterTurns + (isClockwise ? 1 : 3)) % 4;
    zoneEditor.rotateZones(isClockwise);
    drawPicture();
  }

  const controller = new AbortController();
  async function loadPicture() {
    const jpeg = await fetchPicture(id, controller.signal);
    pictureStatus.textContent = "No picture: the camera is not live.";
    if (!jpeg) return true;
    pictureStatus.remove();
    picture = await createImageBitmap(jpeg);
    drawPicture();
    return false;
  }

  function saveOptions(values) {
    const options = {
      rotation: getRotation(),
      zones: zoneEditor.getZones(),
      cooldown: Number(values.cooldown),
      least_face: Number(values.least_face),
      enabled: "enabled" in values,
    };
    return api.patch(`cameras/${id}`, selectChanges(options, camera));
  }

  const fields = h(
    ".stack.camera-editor",
    h(
      ".actions",
      createButton("Rotate left", () => rotatePicture(false)),
      createButton("Rotate right", () => rotatePicture(true)),
      rotationOutput,
    ),
    stage,
    zoneEditor.controls,
    createOptionFields(camera),
  );
  drawPicture();
  displayErrors(poll)(controller.signal, PICTURE_RETRY_INTERVAL_MS, loadPicture);
  const title = `Zones and options of ${camera.name}`;
  return showFormDialog(title, fields, "Save", saveOptions).finally(() => controller.abort());
}

const createPlaceholder = (rotation) =>
  h("canvas", rotation % 180 ? { width: 9, height: 16 } : { width: 16, height: 9 });

function createOptionFields({ cooldown, least_face, enabled }) {
  const attributes = { type: "number", min: 0, required: true };
  return [
    h(
      ".camera-options",
      createHintedField("Cooldown, in seconds", "The time before a person is reported again.", {
        ...attributes,
        name: "cooldown",
        value: cooldown,
        max: 86_400,
        step: "any",
      }),
      createHintedField("Smallest face, in pixels", "Faces of a lower height are not reported.", {
        ...attributes,
        name: "least_face",
        value: least_face,
        max: 10_000,
      }),
    ),
    createCheckbox("Watch this camera. Switching it off keeps its events.", "enabled", enabled),
  ];
}
