// Selects what a scan's page plays: the server's original, its proxy, or a file in the browser.

import { createGalleryClient } from "./api.js";
import { createButton } from "./components.js";
import { h, setChildren } from "./dom.js";
import { createMediaFrame } from "./overlay.js";
import { poll } from "./polling.js";
import { createImageView, createVideoView } from "./scan/media-views.js";
import { createKeepControl, createOriginalPrompt, createRemoveControl } from "./scan/original.js";
import { isPhoto } from "./scan/properties.js";
import { createTrackOverlay } from "./scan/track-overlay.js";
import { filesByScanId } from "./upload.js";

const POLL_INTERVAL_MS = 500;

/**
 * Create a player that draws a scan's boxes and names over its file. Returns `{ element, seekTo }`.
 *
 * `getScan` returns the scan's latest state. The player starts at `position`, and keeps its `time`
 * (a track time) and `isPlaying` current. The callbacks are `onTimeChange(time)`,
 * `onPositionSettle()` after a seek or a pause, and `onOriginalChange()`, which reloads the scan.
 */
export function createPlayer(getScan, position, signal, callbacks) {
  const client = createGalleryClient();
  const [stage, footer] = [h(".player-stage"), h(".player-footer")];
  const overlay = createTrackOverlay(getScan, signal);
  let mediaView = null;
  let sourceController = new AbortController();
  let reportedTime;

  /** Stop loading or playing the current source, and return the signal of the next one. */
  function resetSource() {
    sourceController.abort();
    sourceController = new AbortController();
    mediaView = null;
    return AbortSignal.any([signal, sourceController.signal]);
  }

  function showStatus(title, ...content) {
    setChildren(stage, h(".player-status", h("strong", { role: "status" }, title), content));
  }

  function showMedia(source, sourceSignal) {
    const scan = getScan();
    mediaView = source.isImage
      ? createImageView(scan, source)
      : createVideoView(scan, source, position, callbacks.onPositionSettle, sourceSignal);
    const frame = createMediaFrame(scan.width, scan.height, mediaView.element, overlay.element);
    setChildren(stage, frame);
  }

  function showFailure(message) {
    resetSource();
    const retryButton = createButton("Try again", () => loadSource());
    showStatus("This file cannot be played", h("p.muted", message), retryButton);
  }

  async function reloadSource() {
    await callbacks.onOriginalChange();
    loadSource();
  }

  function loadSource(forceProxy = false) {
    const scan = getScan();
    if (!scan.has_original) return loadLocalFile();
    const sourceSignal = resetSource();
    const progressBar = h("progress", { "aria-label": "Progress of the conversion" });
    const isKept = scan.kept_upload || !(scan.paths.length || scan.source.startsWith("/"));
    setChildren(footer, isKept && createRemoveControl(client, scan, reloadSource));
    showStatus("Loading…");
    poll(sourceSignal, POLL_INTERVAL_MS, async () => {
      const [path, query] = [`scans/${scan.id}/playback`, { proxy: forceProxy || null }];
      const playback = await client.get(path, query, { signal: sourceSignal });
      if (playback.state === "done") playFromServer(playback, forceProxy, sourceSignal);
      else if (playback.state === "failed") showFailure(playback.error.detail);
      else {
        if (playback.progress) progressBar.value = playback.progress;
        if (!stage.contains(progressBar)) showStatus("Converting for this browser…", progressBar);
        return true;
      }
      return false;
    }).catch((error) =>
      error.cause?.code === "original_unavailable" ? loadLocalFile() : showFailure(error.message),
    );
  }

  function playFromServer(playback, forceProxy, sourceSignal) {
    const onError = (isNetworkError) => {
      if (sourceSignal.aborted) return;
      if (isNetworkError) loadSource(forceProxy);
      else if (!playback.is_proxy) loadSource(true);
      else showFailure("The browser could not load or decode the converted copy.");
    };
    const isImage = playback.media_type.startsWith("image/");
    showMedia({ src: playback.url, isImage, onError }, sourceSignal);
  }

  function loadLocalFile() {
    const [scan, sourceSignal] = [getScan(), resetSource()];
    const file = filesByScanId.get(scan.id);
    setChildren(footer, file && createKeepControl(client, scan, file, reloadSource));
    if (!file) {
      const onVerified = (verifiedFile) => {
        filesByScanId.set(scan.id, verifiedFile);
        loadLocalFile();
      };
      setChildren(stage, createOriginalPrompt(scan, onVerified, sourceSignal));
      return;
    }
    const src = URL.createObjectURL(file);
    sourceSignal.addEventListener("abort", () => URL.revokeObjectURL(src));
    const onError = () => {
      if (sourceSignal.aborted) return;
      resetSource();
      const hint = "Keep it on the server, which converts it for playback.";
      showStatus("This browser cannot play this file", h("p.muted", hint));
    };
    showMedia({ src, isImage: isPhoto(scan), isLocal: true, onError }, sourceSignal);
  }

  function renderFrame() {
    if (signal.aborted) return;
    requestAnimationFrame(renderFrame);
    overlay.render(mediaView?.readTime() ?? null);
    if (reportedTime !== position.time) callbacks.onTimeChange?.((reportedTime = position.time));
  }

  function seekTo(time, shouldPlay = false) {
    position.time = time;
    position.isPlaying ||= shouldPlay && Boolean(mediaView);
    mediaView?.applyPosition();
    callbacks.onPositionSettle();
  }

  loadSource();
  requestAnimationFrame(renderFrame);
  return { element: h(".player", stage, footer), seekTo };
}
