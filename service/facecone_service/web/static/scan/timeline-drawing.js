// Draws the visible part of the timeline. A `range` is `{ start, end, duration, pixelsPerSecond }`.

import { hasScope } from "../api.js";
import { createFaceImage } from "../components.js";
import { h } from "../dom.js";
import {
  formatCssPercentage,
  formatDuration,
  formatMatchLabel,
  formatTrackSpan,
} from "../format.js";
import { ROW_GAP } from "./lanes.js";

/** With more visible tracks than this, each lane is one SVG path instead of a button per track. */
const MAX_BUTTON_COUNT = 120;
const MIN_BAR_WIDTH = 2;
const MIN_TICK_SPACING = 80;
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

/**
 * Give `container` one child for each of `items`, and return the children. A child whose key is
 * unchanged stays attached, so that it does not lose a click in progress.
 */
function reconcileChildren(container, items, getKey, createChild) {
  const keys = items.map((item) => String(getKey(item)));
  const childByKey = new Map([...container.children].map((child) => [child.dataset.key, child]));
  for (const key of new Set(childByKey.keys()).difference(new Set(keys)))
    childByKey.get(key).remove();
  let nextChild = container.firstElementChild;
  return items.map((item, index) => {
    const child = childByKey.get(keys[index]) ?? createChild(item);
    child.dataset.key ??= keys[index];
    if (child === nextChild) nextChild = child.nextElementSibling;
    else container.insertBefore(child, nextChild);
    return child;
  });
}

/** Draw the time labels of `range` in `scale`. */
export function drawTicks(scale, { start, end, duration, pixelsPerSecond }) {
  const step = TICK_SECONDS.find((seconds) => seconds * pixelsPerSecond >= MIN_TICK_SPACING);
  const lastTime = Math.min(end, duration - MIN_TICK_SPACING / 2 / pixelsPerSecond);
  const times = [];
  for (let time = Math.floor(start / step) * step; time <= lastTime; time += step) times.push(time);
  const createTick = (time) =>
    h("span", { style: { left: formatCssPercentage(time, duration) } }, formatDuration(time));
  reconcileChildren(scale, times, (time) => `${time}/${duration}`, createTick);
}

/** Draw `lanes` in `list`, with their tracks in `range`. */
export function drawLanes(list, lanes, range, selectedTrack) {
  const isVisible = ({ start, end }) => end >= range.start && start <= range.end;
  const visibleTracks = lanes.map((lane) => lane.tracks.filter(isVisible));
  const isDense = visibleTracks.flat().length > MAX_BUTTON_COUNT;
  const getKey = ({ key, tracks }) => `${key}/${formatMatchLabel(tracks[0])}`;
  reconcileChildren(list, lanes, getKey, createLane).forEach((element, index) => {
    const [lane, tracks] = [lanes[index], visibleTracks[index]];
    const [svg, bars] = element.lastChild.children;
    Object.assign(element.style, { top: `${lane.top}px`, height: `${lane.height}px` });
    svg.style.left = formatCssPercentage(range.start, range.duration);
    svg.style.width = formatCssPercentage(range.end - range.start, range.duration);
    svg.firstChild.setAttribute("d", isDense ? buildBarPath(lane, tracks, range) : "");
    const buttonTracks = isDense ? tracks.filter((track) => track === selectedTrack) : tracks;
    drawButtons(bars, lane, buttonTracks, range.duration, selectedTrack);
  });
}

function createLane({ key, tracks: [track] }) {
  const svg = document.createElementNS(SVG_NAMESPACE, "svg");
  svg.append(document.createElementNS(SVG_NAMESPACE, "path"));
  svg.ariaHidden = "true";
  const name = formatMatchLabel(track);
  const label = h(
    ".lane-label",
    track.person && hasScope("enroll")
      ? createFaceImage(track.face_id)
      : h("span.face.placeholder", { "aria-hidden": "true" }, "?"),
    h("strong", { title: name }, name),
  );
  const tracks = h(".lane-tracks", { "data-lane": key }, svg, h("div"));
  return h(`li.lane.${track.status}`, label, tracks);
}

function drawButtons(container, { rowByTrack, rowHeight }, tracks, duration, selectedTrack) {
  const createBar = (track) => {
    const label = `${formatMatchLabel(track)}, ${formatTrackSpan(track)}`;
    const style = {
      left: formatCssPercentage(track.start, duration),
      width: formatCssPercentage(track.end - track.start, duration),
      top: `${rowByTrack.get(track) * rowHeight + ROW_GAP / 2}px`,
      height: `${rowHeight - ROW_GAP}px`,
    };
    const attributes = { type: "button", tabindex: -1, "aria-label": label, title: label, style };
    return h("button.track-bar", { ...attributes, "data-track": track.id });
  };
  const getKey = (track) => [track.id, rowByTrack.get(track), rowHeight, duration].join("/");
  reconcileChildren(container, tracks, getKey, createBar).forEach((bar, index) => {
    bar.ariaPressed = String(tracks[index] === selectedTrack);
  });
}

/** Return SVG path data in pixels from `range.start`. Bars that touch in a row are merged. */
function buildBarPath({ rowByTrack, rowHeight }, tracks, { start, pixelsPerSecond }) {
  const [bars, lastBarByRow] = [[], []];
  for (const track of tracks) {
    const row = rowByTrack.get(track);
    const left = Math.round((track.start - start) * pixelsPerSecond);
    const right = Math.max(Math.round((track.end - start) * pixelsPerSecond), left + MIN_BAR_WIDTH);
    if (lastBarByRow[row]?.right >= left) lastBarByRow[row].right = right;
    else bars.push((lastBarByRow[row] = { row, left, right }));
  }
  const height = rowHeight - ROW_GAP;
  const formatBar = ({ row, left, right }) =>
    `M${left} ${row * rowHeight + ROW_GAP / 2}H${right}v${height}H${left}z`;
  return bars.map(formatBar).join("");
}
