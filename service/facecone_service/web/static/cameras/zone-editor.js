import { createButton } from "../components.js";
import { h, setChildren } from "../dom.js";
import { clampPoint, rotatePoints, splitEdge, translatePoints } from "./polygons.js";
import { createZoneView, parseControl } from "./zone-view.js";

const [MIN_VERTICES, MAX_VERTICES, MAX_ZONES] = [3, 100, 32];
const RECTANGLE = [0.3, 0.7, 0.7, 0.3].map((x, index) => [x, index < 2 ? 0.3 : 0.7]);
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [KEY_STEP, LARGE_KEY_STEP] = [0.01, 0.1];
const INSTRUCTIONS = {
  empty: "The whole picture is watched. Add zones to report only the faces inside them.",
  drawing: "Click or tap each corner, then the first corner again. Escape cancels.",
  editing:
    "Only faces inside a zone are reported. Drag a zone or a corner, or use the arrow keys. " +
    "Enter adds a corner, and Delete removes what is selected.",
};

/**
 * Return an editor of `initialZones`: a `layer` that must cover the picture, its `controls`,
 * `getZones()` and `rotateZones(isClockwise)`.
 */
export function createZoneEditor(initialZones) {
  let zones = [...initialZones];
  let views = [];
  let selection = null;
  let drag = null;
  let isDrawing = false; // if true, the last zone is incomplete

  const buttons = {
    draw: createButton("Draw a zone", () => (isDrawing ? finishDrawing() : addZone([]))),
    rectangle: createButton("Add a rectangle", () => addZone(RECTANGLE)),
    vertex: createButton("Add a corner", addVertex),
    delete: createButton("Delete the zone", deleteSelection),
  };
  const instructions = h("p.muted.camera-hint", { id: "zone-instructions", role: "status" });
  const controls = h(".stack", { onkeydown }, h(".actions", Object.values(buttons)), instructions);
  const layer = h(".zone-layer", {
    tabindex: -1,
    onkeydown,
    onpointerdown,
    onpointermove,
    onlostpointercapture: () => (drag = null),
    onfocusin: ({ target }) => setSelection(isDrawing ? null : parseControl(target)),
  });

  function setSelection(newSelection) {
    selection = newSelection;
    layer.querySelector(".selected")?.classList.remove("selected");
    views[selection?.zone]?.getControl(selection.vertex).classList.add("selected");
    layer.classList.toggle("drawing", isDrawing);
    buttons.rectangle.disabled = isDrawing || zones.length >= MAX_ZONES;
    buttons.draw.disabled = !isDrawing && zones.length >= MAX_ZONES;
    buttons.draw.textContent = isDrawing ? "Finish the zone" : "Draw a zone";
    buttons.vertex.disabled = buttons.delete.disabled = !selection;
    buttons.delete.textContent = canDeleteVertex() ? "Delete the corner" : "Delete the zone";
    const text = INSTRUCTIONS[isDrawing ? "drawing" : zones.length ? "editing" : "empty"];
    if (instructions.textContent !== text) instructions.textContent = text;
  }

  function renderZones(newSelection = null) {
    views = zones.map(createZoneView);
    setChildren(
      layer,
      views.map((view) => view.element),
    );
    setSelection(newSelection);
    views[selection?.zone]?.getControl(selection.vertex).focus({ preventScroll: true });
  }

  function addZone(points) {
    zones.push(points);
    isDrawing = !points.length;
    renderZones(isDrawing ? null : { zone: zones.length - 1 });
  }

  function finishDrawing(isCanceled = false) {
    const isComplete = !isCanceled && zones.at(-1).length >= MIN_VERTICES;
    isDrawing = false;
    if (!isComplete) zones.pop();
    renderZones(isComplete ? { zone: zones.length - 1 } : null);
  }

  function addVertex() {
    const { zone, vertex = 0 } = selection;
    if (zones[zone].length >= MAX_VERTICES) return;
    zones[zone] = splitEdge(zones[zone], vertex);
    renderZones({ zone, vertex: vertex + 1 });
  }

  const canDeleteVertex = () =>
    selection?.vertex !== undefined && zones[selection.zone].length > MIN_VERTICES;

  function deleteSelection() {
    const { zone, vertex } = selection;
    if (canDeleteVertex()) {
      zones[zone] = zones[zone].toSpliced(vertex, 1);
      return renderZones({ zone, vertex: Math.max(vertex - 1, 0) });
    }
    zones.splice(zone, 1);
    renderZones();
    buttons.draw.focus();
  }

  function moveSelection(startPoints, offset) {
    const { zone, vertex } = selection;
    zones[zone] =
      vertex === undefined
        ? translatePoints(startPoints, offset)
        : startPoints.with(vertex, translatePoints([startPoints[vertex]], offset)[0]);
    views[zone].setPoints(zones[zone]);
  }

  function getPoint({ clientX, clientY }) {
    const { left, top, width, height } = layer.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  }

  function onpointerdown(event) {
    if (event.button || !event.isPrimary) return;
    const target = parseControl(event.target);
    if (isDrawing) return extendDrawing(event, target);
    setSelection(target);
    if (!target) return;
    event.preventDefault();
    event.target.focus({ preventScroll: true });
    layer.setPointerCapture(event.pointerId);
    drag = { start: getPoint(event), points: zones[target.zone] };
  }

  function extendDrawing(event, target) {
    event.preventDefault();
    const points = zones.at(-1);
    const isOwnVertex = target?.zone === zones.length - 1 && target.vertex !== undefined;
    if (isOwnVertex) return points.length >= MIN_VERTICES && finishDrawing();
    if (points.length < MAX_VERTICES) points.push(clampPoint(getPoint(event)));
    renderZones();
    layer.focus({ preventScroll: true });
  }

  function onpointermove(event) {
    if (!drag || !selection || !event.isPrimary) return;
    const [x, y] = getPoint(event);
    moveSelection(drag.points, [x - drag.start[0], y - drag.start[1]]);
  }

  function onkeydown(event) {
    const { key, shiftKey, currentTarget } = event;
    const step = shiftKey ? LARGE_KEY_STEP : KEY_STEP;
    const offset = DIRECTIONS[key]?.map((sign) => sign * step);
    if (isDrawing && ["Escape", "Enter"].includes(key)) finishDrawing(key === "Escape");
    else if (!selection || currentTarget !== layer) return;
    else if (offset) moveSelection(zones[selection.zone], offset);
    else if (key === "Enter") addVertex();
    else if (["Delete", "Backspace"].includes(key)) deleteSelection();
    else return;
    event.preventDefault();
  }

  function rotateZones(isClockwise) {
    zones = zones.map((points) => rotatePoints(points, isClockwise));
    renderZones();
  }

  renderZones();
  const getZones = () => zones.filter((points) => points.length >= MIN_VERTICES);
  return { layer, controls, getZones, rotateZones };
}
