import { createButton, createDropzone, createField } from "./components.js";
import { showDialog, showFormDialog } from "./dialogs.js";
import { h, setChildren, showToast } from "./dom.js";
import { formatCount, formatPersonName } from "./format.js";
import { confirmName } from "./people/namesakes.js";
import { createPhotoSelection } from "./people/photo-selection.js";
import { savePhotos } from "./people/saving.js";
import { captureFrame, openWebcam } from "./webcam.js";

/**
 * Enroll a new person or, if `person` is passed, add faces to that person.
 * Resolves to the enrollment result, or to undefined if the dialog is dismissed.
 */
export async function showEnrollmentDialog(person) {
  const { element: photoList, addFiles, getPhotos } = createPhotoSelection();
  const webcamController = new AbortController();
  const fields = [
    !person &&
      createField("Name", { name: "name", required: true, maxlength: 200, autofocus: true }),
    createDropzone(
      "Drop photos or a short clip",
      "or choose files. A few different photos work best.",
      addFiles,
    ),
    createWebcamCapture(webcamController.signal, addFiles),
    photoList,
  ];
  const title = person ? `Add photos of ${formatPersonName(person)}` : "Add a person";
  const enrollment = await showFormDialog(title, fields, "Save", async ({ name }) => {
    const photos = await getPhotos();
    return savePhotos(person ?? (await confirmName(name, { chooseLabel: "Add to them" })), photos);
  });
  webcamController.abort();
  if (enrollment) await showEnrollmentResult(enrollment);
  return enrollment;
}

function createWebcamCapture(signal, addFiles) {
  let photoCount = 0;
  const startWebcam = async () => {
    const video = await openWebcam(signal);
    const takePhoto = async () =>
      addFiles([new File([await captureFrame(video)], `webcam-${++photoCount}.jpg`)]);
    const captureButton = createButton("Take a photo", takePhoto);
    setChildren(container, h(".media-frame", video), captureButton);
    captureButton.focus();
  };
  const container = h(".stack", createButton("Use the webcam", startWebcam));
  return container;
}

function showEnrollmentResult({ messages, ...person }) {
  const summary = `${formatPersonName(person)} has ${formatCount(person.face_count, "face")}.`;
  if (!messages.length) return showToast(summary);
  const items = messages.map((message) => h("li", message));
  return showDialog(summary, (close) => [
    h("ul.warnings", items),
    h(
      ".actions.end",
      createButton("OK", () => close(), "primary"),
    ),
  ]);
}
