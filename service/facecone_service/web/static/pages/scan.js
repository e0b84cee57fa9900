import { api } from "../api.js";
import { displayErrors, h, setChildren } from "../dom.js";
import { buildPageUrl, refreshPage, updateUrlQuery } from "../navigation.js";
import { createPlayer } from "../player.js";
import { poll } from "../polling.js";
import { isPhoto, isUnfinished } from "../scan/properties.js";
import { createSummary } from "../scan/summary.js";
import { createFaceChooser, createTimeline } from "./timeline.js";
import { renderTrackDetails } from "./track-details.js";

export { isUnfinished };

const POLL_INTERVAL_MS = 500;
/** Browsers limit the rate of history updates, which a repeating key would exceed. */
const URL_DEBOUNCE_MS = 100;
/** The view state that a refresh of the page, such as after an undo, passes to the next render. */
let savedView = null;

/** Return one scan's player, timeline and track details. `scanId` is URL-encoded. */
export async function renderScanPage(scanId, selectedTrackId, signal) {
  const scanPath = `scans/${scanId}`;
  let scan = await api.get(scanPath, {}, { signal });
  let detailsRenderId = 0;
  let urlTimer;
  const getSelectedTrack = () => scan.tracks.find(({ id }) => id === selectedTrackId);
  const view = savedView?.url === location.href ? savedView : createView(getSelectedTrack());
  savedView = null;
  view.url = location.href;

  const details = h("section.card.stack.details", {
    "aria-label": "Track",
    "aria-live": "polite",
    tabindex: 0,
  });
  const summary = createSummary(scan);
  const timeline = isPhoto(scan)
    ? createFaceChooser(selectTrack)
    : createTimeline(view, selectTrack, (time) => player.seekTo(time), signal);
  const player = createPlayer(() => scan, view, signal, {
    onTimeChange: timeline.movePlayhead,
    onPositionSettle: scheduleUrlUpdate,
    onOriginalChange: refreshScan,
  });

  function scheduleUrlUpdate() {
    clearTimeout(urlTimer);
    urlTimer = setTimeout(updateUrl, URL_DEBOUNCE_MS);
  }

  function updateUrl() {
    if (signal.aborted) return;
    updateUrlQuery({ track: selectedTrackId, t: Number(view.time.toFixed(3)) || null });
    view.url = location.href;
  }

  async function renderDetails() {
    const [track, renderId] = [getSelectedTrack(), ++detailsRenderId];
    const content = track
      ? await renderTrackDetails(track, refreshScan)
      : h("p.muted", describeSelection(scan, selectedTrackId));
    if (renderId !== detailsRenderId) return;
    const hadFocus = details.contains(document.activeElement);
    setChildren(details, content);
    if (hadFocus) details.focus({ preventScroll: true });
  }

  async function refreshScan() {
    scan = await api.get(scanPath, {}, { signal });
    summary.update(scan);
    timeline.update(scan, selectedTrackId);
    await renderDetails();
  }

  async function selectTrack(track, shouldPlay) {
    selectedTrackId = track.id;
    timeline.update(scan, selectedTrackId);
    player.seekTo(track.start, shouldPlay);
    await renderDetails();
  }

  async function pollScan() {
    if (!isUnfinished(scan)) return false;
    const lastId = scan.tracks.reduce((maxId, { id }) => Math.max(maxId, id), 0);
    const latest = await api.get(scanPath, { after_track: lastId }, { signal });
    // A later track can change the name of an earlier one, so the final state is read in full.
    if (!isUnfinished(latest)) return refreshScan();
    const knownIds = new Set(scan.tracks.map(({ id }) => id));
    const newTracks = latest.tracks.filter(({ id }) => !knownIds.has(id));
    scan = { ...latest, tracks: newTracks.length ? [...scan.tracks, ...newTracks] : scan.tracks };
    summary.update(scan);
    timeline.update(scan, selectedTrackId);
  }

  signal.addEventListener("abort", () => (savedView = view.url === location.href ? view : null));
  timeline.update(scan, selectedTrackId);
  await renderDetails();
  displayErrors(async () => {
    await poll(signal, POLL_INTERVAL_MS, pollScan).catch((error) => {
      if (error.status !== 404) throw error;
      if (!summary.isDeleting()) refreshPage();
    });
  })();
  return [
    h("a.back-link", { href: buildPageUrl("/scans") }, "All scans"),
    summary.element,
    h(".split.scan", player.element, timeline.element, details),
  ];
}

/** Return the initial view state: the URL's time `t`, or else the start of `selectedTrack`. */
function createView(selectedTrack) {
  const urlTime = Number.parseFloat(new URLSearchParams(location.search).get("t"));
  const time = Number.isFinite(urlTime) ? Math.max(urlTime, 0) : (selectedTrack?.start ?? 0);
  return { time, isPlaying: false, zoom: 1, scrollOffsets: null };
}

function describeSelection(scan, selectedTrackId) {
  if (selectedTrackId) return "The track in this link no longer exists. Choose another one.";
  if (!scan.tracks.length && !isUnfinished(scan)) return "There are no faces to name.";
  return `Choose ${isPhoto(scan) ? "a face" : "a track in the timeline"} to see who it is.`;
}
