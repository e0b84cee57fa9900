import { buildUrl } from "../api.js";

const PICTURE_TIMEOUT_MS = 6000;

/** Resolve to the current picture of the camera `id` as a Blob, or to null if there is none. */
export async function fetchPicture(id, signal) {
  try {
    const response = await fetch(buildUrl(`cameras/${id}/picture`), {
      signal: AbortSignal.any([signal, AbortSignal.timeout(PICTURE_TIMEOUT_MS)]),
    });
    const content = await response.blob();
    return response.ok ? content : null;
  } catch {
    return null; // the request for the camera's health reports connection errors
  }
}

/** Draw `bitmap` on `canvas`, rotated clockwise by `quarterTurns`, and resize `canvas` to fit. */
export function drawRotatedPicture(canvas, bitmap, quarterTurns) {
  const { width, height } = bitmap;
  [canvas.width, canvas.height] = quarterTurns % 2 ? [height, width] : [width, height];
  const context = canvas.getContext("2d");
  context.translate(canvas.width / 2, canvas.height / 2);
  context.rotate((quarterTurns * Math.PI) / 2);
  context.drawImage(bitmap, -width / 2, -height / 2);
}
