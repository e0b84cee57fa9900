import { api } from "./api.js";
import { h, setChildren } from "./dom.js";
import { poll } from "./polling.js";

/**
 * Poll /readyz while the model downloads, and show the progress in `container`. Returns its body,
 * or an empty object if the disk is full: the page is then needed to delete data.
 */
export async function waitUntilReady(container, signal) {
  const progressBar = h("progress", { "aria-label": "Model download" });
  const detail = h("p.muted");
  const card = h(".card.stack", h("h1", "Downloading the model"), progressBar, detail);
  let readiness = {};
  await poll(signal, 1000, async () => {
    try {
      readiness = await api.get("/readyz");
      return false;
    } catch (error) {
      if (error.cause?.code === "disk_full") return false;
      if (error.cause?.code !== "model_downloading") {
        // `poll` would retry a server error silently, which leaves the page blank.
        throw error.isOffline ? error : new Error(error.message);
      }
      const { downloaded_bytes, total_bytes } = error.cause.download;
      if (total_bytes) progressBar.value = downloaded_bytes / total_bytes;
      detail.textContent = error.message;
      if (!card.isConnected && !signal.aborted) setChildren(container, card);
    }
  });
  signal.throwIfAborted();
  return readiness;
}
