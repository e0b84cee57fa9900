// The <img> and the <video> of a scan. Each view is `{ element, readTime, applyPosition }`, where
// `readTime()` returns the track time of the displayed frame, or null while that is unknown.
// A `source` is `{ src, isLocal, onError(isNetworkError) }`.

import { h } from "../dom.js";

/** Track times are rounded to 1 ms, so an exact seek could display the previous frame. */
const SEEK_MARGIN_SECONDS = 0.002;

/** Return the view of a photo. */
export function createImageView(scan, { src, onError }) {
  const element = h("img", { src, alt: scan.source, onerror: () => onError(false) });
  return { element, readTime: () => 0, applyPosition() {} };
}

/** Return the view of a video that starts at `position`, and then updates it. */
export function createVideoView(scan, { src, isLocal, onError }, position, onSettle, signal) {
  const video = h("video", { src, controls: true, playsinline: true, "aria-label": scan.source });
  const listen = (type, listener) => video.addEventListener(type, listener, { signal });
  let offset = null; // currentTime at the track time 0
  let isSeekPending = true;

  function applyPosition() {
    if (offset === null) return;
    const time = Math.min(position.time, scan.duration ?? Infinity);
    const target = offset + time + SEEK_MARGIN_SECONDS;
    // If an MP4 starts late, Chromium reports too short a duration, and extends it after each seek.
    isSeekPending = offset > 0 && video.duration < Math.min(target, offset + scan.duration - 0.1);
    video.currentTime = Math.min(target, video.duration || target);
    // play() rejects if a pause or another seek interrupts it.
    if (position.isPlaying && !isSeekPending) video.play().catch(() => {});
  }

  function readTime() {
    if (offset === null || video.seeking || video.error) return null;
    const time = Math.max(video.currentTime - offset, 0);
    // The margin of a seek is not added to the position, so that a link keeps its exact time.
    const hasMoved = Math.abs(time - position.time) > 2 * SEEK_MARGIN_SECONDS;
    if (hasMoved && !isSeekPending) position.time = time;
    return time;
  }

  function setOffset(seconds) {
    offset = seconds;
    applyPosition();
  }

  function reportPosition() {
    readTime();
    onSettle();
  }

  listen("loadedmetadata", () => {
    if (!video.videoWidth)
      onError(false); // the browser decodes only the audio
    else if (!isLocal || scan.timestamp_origin === 0) setOffset(0);
  });
  if (isLocal && scan.timestamp_origin !== 0)
    video.requestVideoFrameCallback((_, { mediaTime }) =>
      setOffset(computeTimeOffset(scan, mediaTime)),
    );
  listen("durationchange", () => isSeekPending && applyPosition());
  listen("error", () => onError(video.error.code === MediaError.MEDIA_ERR_NETWORK));
  listen("play", () => ([position.isPlaying, isSeekPending] = [true, false]));
  listen("pause", () => {
    if (isSeekPending || video.error) return;
    position.isPlaying = false;
    reportPosition();
  });
  listen("seeked", reportPosition);
  signal.addEventListener("abort", () => video.pause());
  return { element: video, readTime, applyPosition };
}

/**
 * Return a local file's `currentTime` at the track time 0, given that of its first frame.
 * Chromium keeps the container's timestamps, whereas other browsers may start them at 0.
 */
function computeTimeOffset(scan, firstMediaTime) {
  const measuredOffset = firstMediaTime - (scan.first_frame_time ?? 0);
  const origin = scan.timestamp_origin ?? measuredOffset;
  return Math.abs(measuredOffset - origin) <= Math.abs(measuredOffset) ? origin : 0;
}
