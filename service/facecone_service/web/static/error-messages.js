// The text that users see for a failed request. The server's `detail` is written for programs'
// authors, so a code whose detail names parameters or ids has its own message here.

import { capitalizeText } from "./format.js";

const OFFLINE_MESSAGE = "facecone cannot be reached. Try again when the connection is back.";
const BUSY_MESSAGE = "facecone is busy. Try again in a moment.";
const STALE_MESSAGE = "This has changed since the page was loaded. Reload it, and try again.";
const CHOOSE_FACE_MESSAGE = "Several people are in this file. Use a photo of one person alone.";

const MESSAGES_BY_CODE = {
  already_undone: "That has already been undone.",
  ambiguous_subject: CHOOSE_FACE_MESSAGE,
  bad_face_choice: "The chosen face was not found in this photo. Choose it again.",
  bad_split: "Choose what to split off, and leave at least one face behind.",
  duplicate_camera: "This camera is already added.",
  edl_too_long:
    "This is too long for an EDL. Narrow the search, or choose Final Cut Pro or OpenTimelineIO.",
  foreign_origin: "A proxy in front of facecone changes its address. Tell your administrator.",
  group_changed: STALE_MESSAGE,
  internal_error: "Something went wrong in facecone. The server's log has the details.",
  masked_url: "Replace each *** in the address with the value that it hides.",
  namesakes: "Several people have this name. Choose one of them from the list.",
  no_appearances:
    "No video matches. Only named people count, and photos and live cameras have no footage to use.",
  no_files: "Add at least one photo or clip.",
  no_key: "Sign in to continue.",
  no_model: "This gallery holds vectors alone, so it cannot use photos or video.",
  not_confirmed: "Say who this track shows before you enroll its faces.",
  not_found: "That does not exist. Reload the page, and try again.",
  original_unavailable:
    "The original file is not available. If it was uploaded, open its scan and attach it. If it is in a library, check that the library is online.",
  overloaded: BUSY_MESSAGE,
  person_has_tracks: "This person now has tracks. Choose whether to erase them too.",
  queue_full: "Too many files are waiting. Try again when some have finished.",
  render_not_done: "The video is not finished yet.",
  same_group: "Choose two different groups.",
  same_person: "Choose two different people.",
  scan_not_done: "Wait until the scan has finished.",
  several_people: CHOOSE_FACE_MESSAGE,
  shared_frame: "They are on screen at the same time, so they are two people.",
  too_many_appearances: "There are too many appearances for one file. Narrow the search.",
  too_many_listeners: BUSY_MESSAGE,
  track_open: "This face is still in view. Try again when it has left.",
  unsupported_model: "Redaction needs the model sface. Change this gallery's model in Settings.",
  wrong_gallery: "Your key has no access to that gallery.",
  wrong_scope: "Your key does not allow this. Sign in with one that does.",
};
/** The names of request fields, as the page labels them. */
const FIELD_LABELS = {
  external_id: "external ID",
  face_ids: "the faces",
  false_name_rate: "false-name rate",
  track_ids: "the tracks",
  url: "address",
};
const FIELD_NAME_PATTERN = new RegExp(`(?<!\\S)(${Object.keys(FIELD_LABELS).join("|")})(?= )`, "g");

/** Return the message for a response with the HTTP `status`, or for a job's `problem`. */
export function formatErrorMessage({ status, problem, isOffline }) {
  if (isOffline) return OFFLINE_MESSAGE;
  if (!problem?.code)
    return status === 413 ? "That is too large to upload." : MESSAGES_BY_CODE.internal_error;
  const { code, detail, errors, person } = problem;
  if (errors) return errors.map(formatFieldError).join(" ");
  if (code in MESSAGES_BY_CODE) return MESSAGES_BY_CODE[code];
  if (code === "duplicate_face") return `This face is already enrolled as ${person.name}.`;
  if (code === "mixed_frame_rates") {
    const [frameRates] = detail.match(/\d[\d.]*(, [\d.]+)+/);
    return `An EDL holds one frame rate, but these videos have ${frameRates}. Enter one of them, or choose another format.`;
  }
  if (code === "person_exists")
    return replaceFieldNames(detail).replace(/^Person \d+/, "Another person");
  if (code === "undo_conflict") return formatUndoConflict(detail.replace(/^.*?: /, ""));
  if (status === 404 && code.startsWith("unknown_") && code !== "unknown_model")
    return `This ${code.slice("unknown_".length).replaceAll("_", " ")} no longer exists.`;
  const text = replaceFieldNames(detail);
  // These details start with a field's name. Any other may start with a file name.
  return /^bad_(name|external_id|url|metadata)$/.test(code) ? capitalizeText(text) : text;
}

/** Return the sentence for the `conflict` that prevents an undo, with the names in `entry`. */
export function formatUndoConflict(conflict, entry = {}) {
  const namesById = {
    [entry.person_id]: entry.person_name,
    [entry.other_person_id]: entry.other_name,
  };
  const text = replaceFieldNames(conflict).replace(
    /person (\d+)/,
    (_, id) => namesById[id] ?? "another person",
  );
  return `This cannot be undone: ${text}.`;
}

const replaceFieldNames = (text) => text.replace(FIELD_NAME_PATTERN, (name) => FIELD_LABELS[name]);

/** Return a validation error as a sentence about its field's label, without the field's path. */
function formatFieldError({ field, message }) {
  const [, ...path] = field.split(".");
  const name = path.findLast((part) => /^[a-z_]+$/.test(part)) ?? "input";
  const label = FIELD_LABELS[name] ?? name.replace(/_ids?$/, "").replaceAll("_", " ");
  const predicate = message
    .replace(/^Field required$/, "is required")
    .replace(/^(Input|String|List|Value|Tuple) (?=should)/, "")
    .replace(/ after validation|, unable to parse.*/, "");
  if (/^(should|is) /.test(predicate)) return capitalizeText(`${label} ${predicate}.`);
  return capitalizeText(`${name === "input" ? "" : `${label}: `}${predicate}.`);
}
