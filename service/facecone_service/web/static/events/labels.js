import { h } from "../dom.js";
import { formatPersonName } from "../format.js";

/** The label of each kind of event. */
export const KIND_LABELS = {
  known: "Recognized",
  stranger: "Stranger",
  changed: "Name changed",
  ended: "Left the view",
};

/** Return who the event's track is now, which may differ from what was announced. */
export const formatEventName = ({ current_person, kind }) => {
  if (current_person) return formatPersonName(current_person);
  return kind === "stranger" ? "A stranger" : "Not named";
};

/** Return the sentence that tells what `event` announced at its time. */
export function formatAnnouncement({ kind, person }) {
  if (!kind) return "This visit caused no event, as it was within the camera's cooldown.";
  if (kind === "stranger") return "Announced as a stranger.";
  if (kind === "ended") return `Left the view ${person ? `as ${person.name}` : "without a name"}.`;
  if (kind === "changed") return person ? `Renamed to ${person.name}.` : "The name was withdrawn.";
  return `Announced as ${person?.name ?? "a person who is no longer enrolled"}.`;
}

/** Return a `time` element for the ISO 8601 `timestamp`, to the second, in the local time zone. */
export const createEventTime = (timestamp, dateStyle = "medium", timeStyle = "medium") =>
  h(
    "time",
    { datetime: timestamp },
    new Date(timestamp).toLocaleString([], { dateStyle, timeStyle }),
  );
