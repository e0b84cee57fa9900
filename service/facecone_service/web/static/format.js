const REASON_DESCRIPTIONS = {
  match: "Matched by the model.",
  confirmed: "Confirmed by a user.",
  no_match: "Clearly seen, and like nobody who is enrolled.",
  empty_gallery: "Nobody was enrolled to compare with.",
  small_gallery: "Too few people are enrolled to be sure: a gallery of vectors alone needs 10.",
  weak_evidence: "The face is too small, blurred or turned away to be sure.",
  faces_disagree: "The faces in this track do not agree with each other.",
  near_threshold: "Almost a match, but not quite.",
  close_candidates: "Two people match about equally well.",
  shared_frame: "A better match has this name at the same moment.",
};

/** Return `count` with its noun, such as "1 face" or "1,200 faces". */
export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;

/** Return `seconds` as M:SS, or as HH:MM:SS from one hour. */
export function formatDuration(seconds) {
  const time = new Date(Math.round(seconds) * 1000).toISOString().slice(11, 19);
  return time.replace(/^00:0?/, "");
}

/** Return an ISO 8601 `timestamp` in the browser's locale and time zone. */
export const formatDateTime = (timestamp) =>
  new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Return a size in `bytes` with a decimal unit, such as "640 kB" or "1.5 GB". */
export function formatFileSize(bytes) {
  const exponent = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  const value = (bytes / 1000 ** exponent).toLocaleString("en", { maximumFractionDigits: 1 });
  return `${value} ${["B", "kB", "MB", "GB"][exponent]}`;
}

/** Return `value / total` as a CSS percentage. */
export const formatCssPercentage = (value, total) => `${(100 * value) / total}%`;

/** Return `[directory, filename]`; the directory is undefined unless `source` is absolute. */
export const splitSourcePath = (source) => source.match(/^(\/.*\/)?(.*)$/s).slice(1);

/** Join the truthy `parts` with middle dots. */
export const joinWithDots = (...parts) => parts.filter(Boolean).join(" · ");

/** Return the label that distinguishes `person` from a namesake. */
export const formatPersonId = (person) => person.external_id ?? `#${person.id}`;

/** Return the name of `person`, with their id if somebody else has that name too. */
export const formatPersonName = (person) =>
  person.has_namesake ? `${person.name} (${formatPersonId(person)})` : person.name;

/** Return the matched person's name, or else the label of the match's status. */
export const formatMatchLabel = (match) =>
  (match.person && formatPersonName(match.person)) ??
  (match.status === "unknown" ? "Unknown" : "Unclear");

/** Return the sentence that explains `match.reason`. */
export const formatMatchReason = (match) =>
  REASON_DESCRIPTIONS[match.reason] ?? match.reason.replaceAll("_", " ");

/** Return the date and time of a camera's track, or the offset of a scan's track in its file. */
export const formatTrackTime = (track) =>
  track.camera_id ? formatDateTime(track.recorded) : formatDuration(track.start);

/** Return the start and end offsets of `track`, such as "0:02 to 0:04". */
export const formatTrackSpan = (track) =>
  `${formatDuration(track.start)} to ${formatDuration(track.end)}`;

/** Return `text` with its first letter in upper case. */
export const capitalizeText = (text) => text.charAt(0).toUpperCase() + text.slice(1);
