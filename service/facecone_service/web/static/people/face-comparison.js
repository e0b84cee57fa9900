import { h } from "../dom.js";

/** Return faces side by side. Each of `figures` is an image and its caption. */
export const createFaceComparison = (...figures) =>
  h(
    ".face-comparison",
    figures.map(([image, caption]) => h("figure", image, h("figcaption", caption))),
  );
