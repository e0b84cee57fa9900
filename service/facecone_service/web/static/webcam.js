import { h } from "./dom.js";

const ERROR_MESSAGES = {
  NotAllowedError: "The webcam is blocked. Allow it in the browser’s settings for this site.",
  NotFoundError: "No webcam was found. Connect one, and try again.",
  NotReadableError: "The webcam cannot be started. Close other programs that use it.",
};

/** Return a video element that plays the webcam until `signal` aborts. An early abort rejects. */
export async function openWebcam(signal) {
  if (!navigator.mediaDevices)
    throw new Error("Browsers allow the webcam only on localhost or HTTPS.");
  const stream = await navigator.mediaDevices
    .getUserMedia({ video: { width: 960 } })
    .catch((error) => {
      throw new Error(ERROR_MESSAGES[error.name] ?? `The webcam cannot be used: ${error.message}.`);
    });
  const stopStream = () => stream.getTracks().forEach((track) => track.stop());
  if (signal.aborted) stopStream();
  signal.throwIfAborted();
  signal.addEventListener("abort", stopStream);
  const video = h("video", { playsinline: true, "aria-label": "Your webcam" });
  Object.assign(video, { srcObject: stream, muted: true });
  await video.play().catch((error) => {
    stopStream();
    throw error;
  });
  return video;
}

/** Return a promise of the current frame of `video`, as a JPEG Blob. */
export function captureFrame(video) {
  const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
  canvas.getContext("2d").drawImage(video, 0, 0);
  return canvas.convertToBlob({ type: "image/jpeg", quality: 0.85 });
}
