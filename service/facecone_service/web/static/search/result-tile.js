import { createFaceImage } from "../components.js";
import { h } from "../dom.js";
import { formatDateTime, formatTrackSpan, splitSourcePath } from "../format.js";
import { buildMomentUrl } from "../moments.js";

/** Return when a camera saw a track or an appearance, or its time range in a video. */
export function formatResultTime(result) {
  if (result.camera_id) return formatDateTime(result.captured ?? result.recorded);
  return result.end > 0 ? formatTrackSpan(result) : "Photo";
}

/** Return a link to a track or an appearance, with `title` and an optional last line. */
export function createResultTile(result, title, note) {
  const filename = result.scan_id ? splitSourcePath(result.source)[1] : result.source;
  return h(
    "li",
    h(
      "a.tile",
      { href: buildMomentUrl(result) },
      result.face_id ? createFaceImage(result.face_id) : h("span.face"),
      h("strong", { title }, title),
      h("span.muted", { title: result.source }, filename),
      h("span.muted", formatResultTime(result)),
      note && h("span.muted", note),
    ),
  );
}
