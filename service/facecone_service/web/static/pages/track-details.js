import { api, hasScope } from "../api.js";
import { createButton, createFaceImage } from "../components.js";
import { assignTrack, correctTrack } from "../corrections.js";
import { h } from "../dom.js";
import {
  formatMatchLabel,
  formatMatchReason,
  formatPersonName,
  formatTrackSpan,
} from "../format.js";
import { buildPageUrl } from "../navigation.js";
import { pickPerson } from "../person-picker.js";

/** Return the faces, candidates and correction buttons of `track`. */
export async function renderTrackDetails(track, onCorrected) {
  const faceIds = hasScope("enroll") ? (await api.get(`tracks/${track.id}`)).face_ids : [];
  const faceImages = faceIds.map((faceId) => createFaceImage(faceId, "A face of this track"));
  const nameTrack = async () => {
    const onSelect = (person) => assignTrack(track, person);
    if (await pickPerson("Who is this?", onSelect, { allowNew: true })) await onCorrected();
  };
  const clearCorrections = async () => {
    await api.delete(`tracks/${track.id}/corrections`);
    await onCorrected();
  };
  const rejectMatch = async () => {
    await correctTrack(track, track.person, false);
    await onCorrected();
  };
  const enrollFaces = async () => {
    await api.post(`tracks/${track.id}/enroll`);
    await onCorrected();
  };
  const label = formatMatchLabel(track);
  const personUrl = track.person && buildPageUrl("/people", { id: track.person.id });
  const timeSpan = track.end > 0 && `${formatTrackSpan(track)}. `;
  return [
    h(
      "div",
      h("h2", personUrl && hasScope("enroll") ? h("a", { href: personUrl }, label) : label),
      h("p.muted", timeSpan, formatMatchReason(track)),
    ),
    hasScope("enroll") &&
      h(
        ".actions",
        createButton("This is…", nameTrack),
        track.person && createButton(`Not ${track.person.name}`, rejectMatch),
        track.reason === "confirmed" && [
          createButton("Learn from these faces", enrollFaces),
          createButton("Let the model decide", clearCorrections),
        ],
      ),
    h(".faces", faceImages),
    track.candidates.length > 0 && [
      h("h3", `Candidates; a name needs ${track.threshold.toFixed(2)}`),
      h("ul.candidates", track.candidates.map(createCandidateRow)),
    ],
  ];
}

const createCandidateRow = ({ person, score }) =>
  h(
    "li",
    h("span", formatPersonName(person)),
    h("meter", { value: score, "aria-label": `Score of ${formatPersonName(person)}` }),
    h("span.muted", score.toFixed(2)),
  );
