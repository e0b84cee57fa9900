import { api } from "./api.js";
import { buildNaming } from "./person-picker.js";

/** Record that `track` shows `person` or, if `isPerson` is false, that it does not. */
export const correctTrack = (track, person, isPerson) =>
  api.post(`tracks/${track.id}/corrections`, { person_id: person.id, is_person: isPerson });

/** Confirm `track` as an enrolled `person`, or enroll a new one from it if `person` has no id. */
export const assignTrack = (track, person) =>
  person.id
    ? correctTrack(track, person, true)
    : api.post(`tracks/${track.id}/name`, buildNaming(person));
