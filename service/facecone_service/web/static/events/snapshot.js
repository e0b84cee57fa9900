import { buildUrl } from "../api.js";
import { h } from "../dom.js";
import { createMediaFrame, createOverlay, drawBoxes } from "../overlay.js";
import { formatEventName } from "./labels.js";

const THUMBNAIL_ASPECT_RATIO = 16 / 9;

/** Return the snapshot of `event`, with its box if the frame's size is known. */
export function createSnapshot(event, imageAttributes) {
  const image = h("img", { src: event.snapshot, ...imageAttributes });
  if (!event.frame_size) return h(".media-frame.snapshot", image);
  const [width, height] = event.frame_size;
  const overlay = createOverlay();
  const status = event.current_person ? "known" : "unknown";
  const annotation = { box: event.box, status, label: formatEventName(event) };
  drawBoxes(overlay, { width, height }, [annotation]);
  return createMediaFrame(width, height, image, overlay);
}

/** Return a small snapshot of `event` or else its best face. `onerror` follows a failed load. */
export function createThumbnail(event, onerror) {
  const imageUrl = event.snapshot ?? (event.face_id && buildUrl(`faces/${event.face_id}`));
  if (!imageUrl) return h("span.thumbnail");
  const frame = createSnapshot(event, { src: imageUrl, alt: "", loading: "lazy", onerror });
  if (event.frame_size) {
    const [width, height] = event.frame_size;
    frame.style.maxWidth = `${(100 * width) / height / THUMBNAIL_ASPECT_RATIO}%`;
  }
  return h("span.thumbnail", frame);
}
