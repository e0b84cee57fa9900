import { buildPageUrl } from "./navigation.js";

/** Return the URL that shows a track or an appearance: its time in a scan, or its camera event. */
export function buildMomentUrl({ scan_id, start, id, track_id = id }) {
  return scan_id
    ? buildPageUrl("/scans", { id: scan_id, track: track_id, t: start })
    : buildPageUrl("/events", { track_id });
}
