import { api } from "../api.js";
import { createFaceImage, createField } from "../components.js";
import { showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { formatPersonName, formatTrackTime, splitSourcePath } from "../format.js";
import { createPagedList } from "../lists.js";
import { confirmName } from "./namesakes.js";
import { createFaceChoice } from "./photo-selection.js";

/** Return the crop of an enrolled face, or a placeholder for an imported vector. */
export const createEnrolledFace = ({ id, quality }, alt) =>
  quality == null ? h("span.face.placeholder.vector", "vector") : createFaceImage(id, alt);

/** Move chosen faces and confirmed tracks to a new person. Resolves as `showFormDialog` does. */
export async function showSplitDialog(person) {
  const [faceIds, trackIds] = [new Set(), new Set()];
  const createChoice = (selectedIds, id, content) => {
    const onchange = ({ target }) =>
      target.checked ? selectedIds.add(id) : selectedIds.delete(id);
    return createFaceChoice(content, { type: "checkbox", onchange });
  };
  const [faceChoices, trackChoices] = await Promise.all([
    createPagedList(".face-choices", `people/${person.id}/faces`, {}, (face) =>
      createChoice(faceIds, face.id, createEnrolledFace(face, `Face ${face.id}`)),
    ),
    createPagedList(".face-choices", "tracks", { person_id: person.id, confirmed: true }, (track) =>
      createChoice(trackIds, track.id, [
        createFaceImage(track.face_id),
        h("p", `${splitSourcePath(track.source ?? "")[1]}, ${formatTrackTime(track)}`),
      ]),
    ),
  ]);
  const name = formatPersonName(person);
  const fields = [
    h("p", `Choose what is not ${name}. It moves to a new person, and similar appearances follow.`),
    createField("Name of the new person", { name: "name", required: true, maxlength: 200 }),
    faceChoices && h("fieldset", h("legend", "Faces"), h(".bounded-list", faceChoices)),
    trackChoices &&
      h("fieldset", h("legend", "Confirmed appearances"), h(".bounded-list", trackChoices)),
  ];
  return showFormDialog(`Split ${name}`, fields, "Split", async (values) => {
    if (!faceIds.size && !trackIds.size) throw new Error("Choose at least one face or appearance.");
    const movedIds = { face_ids: [...faceIds], track_ids: [...trackIds] };
    const body = { ...(await confirmName(values.name)), ...movedIds };
    return api.post(`people/${person.id}/split`, body);
  });
}
