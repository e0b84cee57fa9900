// Values that are derived from a scan.

/** Return whether `scan` is queued or running. */
export const isUnfinished = (scan) => ["queued", "running"].includes(scan.state);

/** Return the duration of `scan` in seconds. Some files declare none, or too short a one. */
export const getDuration = (scan) =>
  scan.tracks.reduce((maxEnd, { end }) => Math.max(maxEnd, end), scan.duration ?? 0);

/** Return whether the file of `scan` is a single image. */
export const isPhoto = (scan) => !scan.frame_rate && !getDuration(scan);
