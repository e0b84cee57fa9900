import { createFaceImage } from "../components.js";
import { h } from "../dom.js";
import { formatCount, formatDuration } from "../format.js";

/** Return the best faces of `group`, its size and its duration. */
export const createGroupSummary = ({ face_ids, size, seconds, sources }) => [
  h(
    ".faces",
    face_ids.map((faceId) => createFaceImage(faceId)),
  ),
  h(
    "div",
    h("strong", formatCount(size, "track")),
    h("p.muted", `${formatDuration(seconds)} in ${formatCount(sources, "source")}`),
  ),
];
