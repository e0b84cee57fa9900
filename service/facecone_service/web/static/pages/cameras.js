import { api } from "../api.js";
import { createCameraCard } from "../cameras/card.js";
import { showConnectionDialog } from "../cameras/connection-dialog.js";
import { createButton, createEmptyState } from "../components.js";
import { waitUntilOnline } from "../connection.js";
import { displayErrors, h } from "../dom.js";
import { poll } from "../polling.js";

export { showCameraEditor } from "../cameras/options-dialog.js";

const HEALTH_INTERVAL_MS = 2000;
const PICTURE_INTERVAL_MS = 1000;
const REQUEST_TIMEOUT_MS = 8000;

/**
 * Return the live page's camera list, which updates until `signal` aborts, and focus the camera
 * `selectedId`. The window gets the event `cameraremoved`, with `detail.id`, for each removal.
 */
export async function renderCameraSection(signal, selectedId) {
  const list = h("ul.cameras");
  const emptyState = createEmptyState(
    "No cameras yet",
    "Add an RTSP or HTTP stream, and facecone watches it day and night.",
  );
  const cardsById = new Map();
  let latestRequestId = 0;

  async function refreshCameras() {
    const requestId = ++latestRequestId;
    const cameras = await listCameras(signal);
    if (requestId !== latestRequestId) return;
    for (const id of new Set(cardsById.keys()).difference(new Set(cameras.map(({ id }) => id)))) {
      cardsById.get(id).element.remove();
      cardsById.delete(id);
      dispatchEvent(new CustomEvent("cameraremoved", { detail: { id } }));
    }
    for (const camera of cameras) {
      if (!cardsById.has(camera.id)) {
        cardsById.set(camera.id, createCameraCard(refreshCameras));
        list.append(cardsById.get(camera.id).element);
      }
      cardsById.get(camera.id).showCamera(camera);
    }
    emptyState.hidden = cameras.length > 0;
  }

  const clearHealth = () => cardsById.forEach((card) => card.showHealth({ state: "unknown" }));

  async function refreshHealth() {
    if (document.hidden) clearHealth();
    await waitUntilVisible(signal);
    try {
      await refreshCameras();
    } catch (error) {
      clearHealth();
      if (error.name !== "TimeoutError") throw error;
      await waitUntilOnline();
    }
  }

  // One at a time: a request may wait for a frame, and a browser has 6 connections per host.
  async function refreshPictures() {
    await waitUntilVisible(signal);
    for (const card of cardsById.values()) await card.refreshPicture(signal);
  }

  const addCamera = async () => (await showConnectionDialog()) && refreshCameras();

  await refreshCameras();
  displayErrors(poll)(signal, HEALTH_INTERVAL_MS, refreshHealth);
  displayErrors(poll)(signal, PICTURE_INTERVAL_MS, refreshPictures);
  if (cardsById.has(selectedId)) focusAfterLayout(cardsById.get(selectedId).element);
  return [
    h(".heading", h("h2", "Cameras"), createButton("Add a camera", addCamera)),
    emptyState,
    list,
  ];
}

async function listCameras(pageSignal) {
  const cameras = [];
  let after;
  do {
    const signal = AbortSignal.any([pageSignal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]);
    const page = await api.get("cameras", { after }, { signal });
    cameras.push(...page.items);
    after = page.next;
  } while (after);
  return cameras;
}

/** Resolve once the tab is visible. Never resolves if `signal` aborts first. */
const waitUntilVisible = (signal) =>
  document.hidden &&
  new Promise((resolve) =>
    document.addEventListener("visibilitychange", resolve, { once: true, signal }),
  );

function focusAfterLayout(element) {
  const observer = new ResizeObserver(() => {
    if (!element.isConnected) return;
    observer.disconnect();
    element.focus();
  });
  observer.observe(element);
}
