// The faces of an event's track, and the controls that name or correct it.

import { api } from "../api.js";
import { createButton, createFaceImage } from "../components.js";
import { assignTrack, correctTrack } from "../corrections.js";
import { h } from "../dom.js";
import { formatDuration, formatMatchReason } from "../format.js";
import { buildPageUrl, refreshPage } from "../navigation.js";
import { pickPerson } from "../person-picker.js";
import { formatAnnouncement } from "./labels.js";

const MAX_FACES = 8;

/** Return the panel for the track of `event`. An open track cannot be named yet. */
export async function renderVisitPanel(event) {
  const announcement = h("p", formatAnnouncement(event));
  if (!event.track_ended) {
    const text =
      "This visit is not over. You can name or correct it once the face leaves the view.";
    return h(".card.stack", h("h2", "Still in view"), announcement, h("p.notice", text));
  }
  const track = await api.get(`tracks/${event.track_id}`);
  const { person } = track;
  const faceIds = track.face_ids.slice(0, MAX_FACES);
  return h(
    ".card.stack",
    h("h2", "This visit"),
    h(
      "div",
      announcement,
      h("p.muted", `In view for ${formatDuration(track.end - track.start)}.`),
      h("p.muted", formatMatchReason(track)),
    ),
    h(
      ".faces",
      faceIds.map((faceId) => createFaceImage(faceId, "A face of this visit")),
    ),
    h(".actions", createCorrectionButtons(track)),
    person && [
      h("a", { href: buildPageUrl("/people", { id: person.id }) }, `Open ${person.name}`),
      h(
        "a",
        { href: buildPageUrl("/events", { person_id: person.id }) },
        `All visits of ${person.name}`,
      ),
    ],
  );
}

function createCorrectionButtons(track) {
  const assignPerson = (person) => assignTrack(track, person);
  const nameTrack = async () =>
    (await pickPerson("Who is this?", assignPerson, { allowNew: true })) && refreshPage();
  const rejectMatch = () => correctTrack(track, track.person, false).then(refreshPage);
  return [
    createButton("This is…", nameTrack, track.person ? "plain" : "primary"),
    track.person && createButton(`Not ${track.person.name}`, rejectMatch),
  ];
}
