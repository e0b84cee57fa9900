// The controls that select a scan's track. Each is `{ element, update(scan, selectedTrackId) }`,
// and calls `onSelect(track, shouldPlay)`.

import { hasScope } from "../api.js";
import { createButton, createEmptyState, createFaceImage } from "../components.js";
import { displayErrors, h, setChildren } from "../dom.js";
import { formatMatchLabel } from "../format.js";
import { computeGap, computeLanes, findAdjacentTrack, findNearestTrack } from "../scan/lanes.js";
import { getDuration, isUnfinished } from "../scan/properties.js";
import { createViewport } from "../scan/timeline-viewport.js";
import { bindZoomGestures } from "../scan/zoom-gestures.js";

const CLICK_TOLERANCE_PIXELS = 6;
const ZOOM_FACTOR_BY_KEY = { "+": 2, "=": 2, "-": 1 / 2, 0: 0 };
const NAVIGATION_KEYS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];

function createNoTracksState(scan) {
  if (isUnfinished(scan))
    return createEmptyState("No faces yet", "They appear here as they are found.");
  const hint = "Faces need to be about 24 pixels high, or more.";
  return scan.state === "done" && createEmptyState("No faces were found", hint);
}

/** Create a video's zoomable timeline. A click beside the tracks calls `onSeek(time)`. */
export function createTimeline(view, onSelect, onSeek, signal) {
  const model = { tracks: null, lanes: [], duration: 1, selectedTrack: null };
  const viewport = createViewport(model, view, updateZoomButtons, signal);
  const createZoomButton = (text, label, factor) =>
    createButton(text, () => viewport.zoomBy(factor), "plain", { "aria-label": label });
  const zoomButtons = [
    createZoomButton("−", "Zoom out", 1 / 2),
    createZoomButton("+", "Zoom in", 2),
    createZoomButton("Fit", "Fit the whole video", 0),
  ];
  const hint = "Arrow keys choose a track. To zoom: + and −, Ctrl and the wheel, or pinch.";
  const toolbar = h(
    ".timeline-toolbar",
    h("h2", "Timeline"),
    h("p.muted", { id: "timeline-hint" }, hint),
    zoomButtons,
  );
  const card = h(".card.timeline", toolbar, viewport.element);
  const element = h("section", { "aria-label": "Timeline" });
  let renderedContentKey;

  // aria-disabled keeps the focus on a button that has reached its limit.
  function updateZoomButtons(zoom, maxZoom) {
    const limits = [zoom <= 1, zoom >= maxZoom, zoom <= 1];
    zoomButtons.forEach((button, index) => (button.ariaDisabled = String(limits[index])));
  }

  function handleClick({ target, clientX }) {
    const laneKey = target.closest(".lane-tracks")?.dataset.lane;
    const lane = model.lanes.find(({ key }) => key === laneKey);
    if (!lane && !target.closest(".ruler-scale")) return;
    viewport.element.focus({ preventScroll: true });
    const barTrack = lane?.tracks.find(({ id }) => id === target.dataset.track);
    if (barTrack) return onSelect(barTrack, true);
    const time = Math.max(viewport.getTimeAt(clientX), 0);
    const tolerance = viewport.getTimeAt(clientX + CLICK_TOLERANCE_PIXELS) - time;
    const track = lane && findNearestTrack(lane.tracks, time);
    return track && computeGap(track, time) <= tolerance ? onSelect(track, true) : onSeek(time);
  }

  function handleKey(event) {
    const isZoomKey = event.key in ZOOM_FACTOR_BY_KEY;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (!isZoomKey && !NAVIGATION_KEYS.includes(event.key)) return;
    event.preventDefault();
    if (isZoomKey) return viewport.zoomBy(ZOOM_FACTOR_BY_KEY[event.key]);
    const track = findAdjacentTrack(model.lanes, model.selectedTrack, event.key);
    if (!track) return;
    viewport.revealTrack(track);
    return onSelect(track, false);
  }

  function update(scan, selectedTrackId) {
    const selectedTrack = scan.tracks.find(({ id }) => id === selectedTrackId);
    if (selectedTrack !== model.selectedTrack) viewport.requestRender();
    model.selectedTrack = selectedTrack;
    if (scan.tracks !== model.tracks) {
      const [lanes, duration] = [computeLanes(scan.tracks), getDuration(scan) || 1];
      Object.assign(model, { tracks: scan.tracks, lanes, duration });
      viewport.updateSize();
    }
    const contentKey = scan.tracks.length ? "tracks" : scan.state;
    if (contentKey !== renderedContentKey)
      setChildren(element, scan.tracks.length ? card : createNoTracksState(scan));
    renderedContentKey = contentKey;
  }

  Object.assign(viewport.element, { tabIndex: 0, role: "application", ariaLabel: "Tracks" });
  viewport.element.setAttribute("aria-describedby", "timeline-hint");
  viewport.element.addEventListener("click", displayErrors(handleClick));
  viewport.element.addEventListener("keydown", displayErrors(handleKey));
  bindZoomGestures(viewport.element, viewport.zoomBy);
  return { element, update, movePlayhead: viewport.movePlayhead };
}

/** Create the list of a photo's faces, from left to right. */
export function createFaceChooser(onSelect) {
  const element = h("section", { "aria-label": "Faces" });
  let [renderedScan, buttonsById] = [null, new Map()];

  function createFaceButton(track) {
    const label = [hasScope("enroll") && createFaceImage(track.face_id), formatMatchLabel(track)];
    return createButton(label, () => onSelect(track, false), "photo-face");
  }

  function update(scan, selectedTrackId) {
    if (scan !== renderedScan) {
      const tracks = scan.tracks.toSorted((left, right) => left.box[0] - right.box[0]);
      buttonsById = new Map(tracks.map((track) => [track.id, createFaceButton(track)]));
      const list = h(".card.actions", [...buttonsById.values()]);
      setChildren(element, tracks.length ? list : createNoTracksState(scan));
    }
    renderedScan = scan;
    for (const [id, button] of buttonsById) button.ariaPressed = String(id === selectedTrackId);
  }

  return { element, update };
}
