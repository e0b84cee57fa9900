import { api, hasScope } from "../api.js";
import { displayErrors } from "../dom.js";
import { formatMatchLabel } from "../format.js";
import { createOverlay, drawBoxes } from "../overlay.js";
import { poll } from "../polling.js";

const PREFETCH_SECONDS = 2;
const RETRY_INTERVAL_MS = 1000;
const TIME_RESOLUTION_SECONDS = 0.001;

/**
 * Create the layer of a scan's boxes and names. Returns `{ element, render(time) }`, where `time`
 * is the track time of the displayed frame, or null to draw nothing.
 */
export function createTrackOverlay(getScan, signal) {
  const element = createOverlay();
  const trajectories = new Map();
  let renderedState = null;

  function loadTrajectory(track) {
    const hasOneBox = track.start === track.end || !hasScope("enroll");
    trajectories.set(track.id, hasOneBox ? [[track.start, ...track.box]] : null);
    if (hasOneBox) return;
    displayErrors(poll)(signal, RETRY_INTERVAL_MS, async () => {
      trajectories.set(track.id, (await api.get(`tracks/${track.id}`, {}, { signal })).boxes);
      renderedState = null;
      return false;
    });
  }

  function render(time) {
    const scan = getScan();
    if (renderedState?.time === time && renderedState.tracks === scan.tracks) return;
    renderedState = { time, tracks: scan.tracks };
    const nearbyTracks = scan.tracks.filter(
      ({ start, end }) => time !== null && end >= time && start <= time + PREFETCH_SECONDS,
    );
    nearbyTracks.filter(({ id }) => !trajectories.has(id)).forEach(loadTrajectory);
    const annotations = nearbyTracks
      .filter(({ id, start }) => start <= time + TIME_RESOLUTION_SECONDS && trajectories.get(id))
      .map((track) => ({
        box: interpolateBox(trajectories.get(track.id), time),
        status: track.status,
        label: formatMatchLabel(track),
      }));
    drawBoxes(element, scan, annotations);
  }

  return { element, render };
}

/** Return the box at `time`, from rows of [time, x0, y0, x1, y1]; clamps outside their range. */
function interpolateBox(trajectory, time) {
  const nextIndex = trajectory.findIndex(([rowTime]) => rowTime >= time);
  if (nextIndex <= 0) return trajectory.at(nextIndex).slice(1);
  const [previous, next] = [trajectory[nextIndex - 1], trajectory[nextIndex]];
  const fraction = (time - previous[0]) / (next[0] - previous[0]);
  return previous.map((value, index) => value + fraction * (next[index] - value)).slice(1);
}
