import { h } from "../dom.js";
import { formatCssPercentage } from "../format.js";

function createSvgElement(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * Return `{ element, setPoints, getControl }` for a polygon with a handle on each vertex.
 * The polygon and its handles have `data-zone`, and the handles have `data-vertex`.
 */
export function createZoneView(points, zoneIndex) {
  const label = `Zone ${zoneIndex + 1}`;
  const attributes = { "data-zone": zoneIndex, "aria-describedby": "zone-instructions" };
  const polygon = createSvgElement("polygon", {
    ...attributes,
    role: "button",
    tabindex: 0,
    "aria-label": label,
  });
  const svg = createSvgElement("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  svg.append(polygon);
  const handles = points.map((_, index) =>
    h("button.zone-handle", {
      ...attributes,
      type: "button",
      "data-vertex": index,
      "aria-label": `${label}, corner ${index + 1}`,
    }),
  );
  const setPoints = (newPoints) => {
    polygon.setAttribute("points", newPoints.join(" "));
    for (const [index, point] of newPoints.entries()) {
      const [left, top] = point.map((value) => formatCssPercentage(value, 1));
      Object.assign(handles[index].style, { left, top });
    }
  };
  setPoints(points);
  const getControl = (vertexIndex) => handles[vertexIndex] ?? polygon;
  return { element: h(".zone", svg, handles), setPoints, getControl };
}

/** Return the `{ zone, vertex }` indexes of a polygon or handle, or null for another element. */
export const parseControl = ({ dataset: { zone, vertex } }) =>
  zone ? { zone: Number(zone), vertex: vertex && Number(vertex) } : null;
