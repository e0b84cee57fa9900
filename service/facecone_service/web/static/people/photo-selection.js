// The files of an enrollment, and the choice of a face in each photo that has several.

import { api, buildFormData, session } from "../api.js";
import { createButton } from "../components.js";
import { h } from "../dom.js";

/** Return an image of a face from `/v1/detect`. */
export const createCropImage = (face, alt) =>
  h("img.face", { src: `data:image/jpeg;base64,${face.crop}`, alt });

/** Return a labeled face with a radio button or a checkbox, which `attributes` describe. */
export const createFaceChoice = (content, attributes) =>
  h("label.face-choice", h("input.face-input", attributes), content);

/**
 * Return `{ element, addFiles, getPhotos }`. `getPhotos` waits for face detection, and resolves to
 * `{ file, face, isChosen }` for each file. It rejects if a photo's face has not been chosen.
 */
export function createPhotoSelection() {
  const photos = new Set();
  const fileList = h("ul.chips", { "aria-label": "Chosen files" });
  const questions = h(".stack.face-questions");
  let detectionQueue = Promise.resolve();
  let questionCount = 0;

  const askForFace = (photo) => {
    const name = `face-${++questionCount}`;
    const choices = photo.faces.map((face, index) =>
      createFaceChoice(createCropImage(face, `Face ${index + 1} from the left`), {
        type: "radio",
        name,
        onchange: () => (photo.face = face),
      }),
    );
    const legend = h("legend", `${photo.file.name} shows ${choices.length} faces. Choose one.`);
    photo.question = h("fieldset", legend, h(".face-choices", choices));
    questions.append(photo.question);
    photo.question.scrollIntoView({ block: "nearest" });
  };
  const inspectPhoto = async (photo) => {
    if (photo.faces || !photos.has(photo)) return;
    photo.faces = await detectFaces(photo.file);
    if (photo.faces.length < 2) photo.face = photo.faces[0];
    else if (photos.has(photo)) askForFace(photo);
  };
  const inspectPhotos = () =>
    (detectionQueue = detectionQueue
      .catch(() => {}) // an earlier caller has reported it, and its photo is tried again
      .then(async () => {
        for (const photo of photos) await inspectPhoto(photo);
      }));
  const addFiles = (files) => {
    for (const file of files) {
      const photo = { file };
      const removePhoto = () => {
        photos.delete(photo);
        photo.question?.remove();
        chip.remove();
      };
      const chip = h(
        "li",
        h("span", file.name),
        createButton("×", removePhoto, "close", { "aria-label": `Leave out ${file.name}` }),
      );
      photos.add(photo);
      fileList.append(chip);
    }
    return inspectPhotos();
  };
  const getPhotos = async () => {
    await inspectPhotos();
    if (!photos.size) throw new Error("Add at least one photo.");
    return [...photos].map(({ file, face, question }) => {
      if (question && !face) throw new Error(`Choose a face in ${file.name}, or leave it out.`);
      return { file, face, isChosen: Boolean(question) };
    });
  };
  return { element: [fileList, questions], addFiles, getPhotos };
}

/** Return a photo's faces from left to right. Enrollment itself judges a file that is no photo. */
export async function detectFaces(file) {
  if (file.type.startsWith("video/")) return [];
  const query = { model: session.gallery.model, crop: true };
  try {
    const { faces } = await api.post("/v1/detect", buildFormData({ file }), { query });
    return faces.toSorted((first, second) => first.box[0] - second.box[0]);
  } catch (error) {
    if (error.isTransient) throw error;
    return [];
  }
}
