// The requests that enroll the photos of the enrollment dialog.

import { api, buildFormData } from "../api.js";
import { createAvatar, createButton } from "../components.js";
import { showDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { formatPersonName } from "../format.js";
import { createFaceComparison } from "./face-comparison.js";
import { requireAnswer } from "./namesakes.js";
import { createCropImage } from "./photo-selection.js";

/**
 * Enroll `photos` for `person`, who is new unless they have an `id`. Resolves to the person, with
 * `messages` about the photos. Rejects only if nothing was saved.
 */
export async function savePhotos(person, photos) {
  // `face_box` applies to one photo, so each chosen face has its own request.
  const batches = photos.filter((photo) => photo.isChosen).map((photo) => [photo]);
  const otherPhotos = photos.filter((photo) => !photo.isChosen);
  if (otherPhotos.length) batches.push(otherPhotos);
  const messages = [];
  const errors = [];
  for (const batch of batches) {
    try {
      person = await (person.id ? addFaces(person, batch) : createPerson(person, batch));
      messages.push(...person.rejected.map(({ detail }) => `Left out: ${detail}.`));
      messages.push(...person.warnings);
    } catch (error) {
      if (error.name === "AbortError") throw error;
      errors.push(error);
      messages.push(`Left out ${batch.map(({ file }) => file.name).join(", ")}: ${error.message}`);
    }
  }
  if (errors.length === batches.length) throw errors[0];
  return { ...person, messages };
}

const buildBody = (photos, fields) =>
  buildFormData({
    ...fields,
    files: photos.map(({ file }) => file),
    face_box: photos[0].isChosen ? JSON.stringify(photos[0].face.box) : [],
  });

const addFaces = (person, photos) => api.post(`people/${person.id}/faces`, buildBody(photos));

/** Enroll a new person. If their face is already enrolled, first ask the user who it is. */
async function createPerson(fields, photos) {
  try {
    return await api.post("people", buildBody(photos, fields));
  } catch (error) {
    if (error.cause?.code !== "duplicate_face") throw error;
    const person = await api.get(`people/${error.cause.person.id}`);
    const face = photos.find((photo) => photo.face)?.face;
    if ((await requireAnswer(askAboutDuplicate(person, face))) === "same")
      return addFaces(person, photos);
    const twin = await createPerson({ ...fields, allow_duplicate: true }, photos);
    // The last warning repeats what the user has just confirmed.
    return { ...twin, warnings: twin.same_face_as ? twin.warnings.slice(0, -1) : twin.warnings };
  }
}

function askAboutDuplicate(person, face) {
  const name = formatPersonName(person);
  const newFigures = face ? [[createCropImage(face, ""), "Your photo"]] : [];
  return showDialog(`Is this ${name}?`, (close) =>
    h(
      ".stack",
      createFaceComparison([createAvatar(person), name], ...newFigures),
      h("p", `This face is already enrolled as ${name}. Nothing has been saved yet.`),
      h(
        ".actions.end",
        createButton("No, a twin or look-alike", () => close("twin")),
        createButton(`Add to ${name}`, () => close("same"), "primary"),
      ),
    ),
  );
}
