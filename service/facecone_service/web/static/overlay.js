import { h, setChildren } from "./dom.js";
import { formatCssPercentage } from "./format.js";

// Leaves room in the viewport for the content below the media.
const MAX_MEDIA_HEIGHT_VH = 56;

/** Return an empty layer for `drawBoxes`. */
export const createOverlay = () => h(".overlay", { "aria-hidden": "true" });

/** Return a container that stacks `overlay` on `media`, which is `width` x `height` pixels. */
export function createMediaFrame(width, height, media, overlay) {
  const maxWidth = `${(MAX_MEDIA_HEIGHT_VH * width) / height}vh`;
  const style = { aspectRatio: `${width} / ${height}`, maxWidth };
  return h(".media-frame", { style }, media, overlay);
}

/** Draw `annotations`, each `{ box, status, label }`, with boxes in pixels of a frame's size. */
export function drawBoxes(overlay, { width, height }, annotations) {
  const boxes = annotations.map(({ box: [x0, y0, x1, y1], status, label }) => {
    const style = {
      left: formatCssPercentage(x0, width),
      top: formatCssPercentage(y0, height),
      width: formatCssPercentage(x1 - x0, width),
      height: formatCssPercentage(y1 - y0, height),
    };
    return h(`.box.${status}`, { style }, h("span", label));
  });
  setChildren(overlay, boxes);
}
