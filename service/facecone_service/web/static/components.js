import { buildUrl } from "./api.js";
import { h } from "./dom.js";

/** Return a button that submits no form. `variant` holds its CSS classes, separated by dots. */
export const createButton = (label, onclick, variant = "plain", attributes = {}) =>
  h(`button.${variant}`, { type: "button", onclick, ...attributes }, label);

/** Return a labeled input; `attributes` apply to the input. */
export const createField = (label, attributes) =>
  h("label.field", h("span", label), h("input", { autocomplete: "off", ...attributes }));

/** Return a page's heading, with an optional subtitle and action controls. */
export const createHeading = (title, subtitle, ...actions) =>
  h(
    ".heading",
    h("div", h("h1", title), subtitle && h("p.muted", subtitle)),
    h(".actions", actions),
  );

/** Return the panel that replaces missing content. */
export const createEmptyState = (title, text, ...actions) =>
  h(".empty-state", h("h2", title), h("p.muted", text), actions);

/** Return the lazily loaded crop of a stored face. */
export const createFaceImage = (faceId, alt = "") =>
  h("img.face", { src: buildUrl(`faces/${faceId}`), alt, loading: "lazy" });

/** Return the face crop of `person`, or the initial of their name if they have no crop. */
export const createAvatar = (person) =>
  person.face_id
    ? createFaceImage(person.face_id)
    : h("span.face.placeholder", { "aria-hidden": "true" }, [...person.name][0]);

/**
 * Return a form whose submit button is disabled while `onSubmit(values)` is pending. The promise of
 * each submission is the `detail` of a bubbling `saving` event.
 */
export function createForm(fields, submitLabel, onSubmit, variant = "primary") {
  const submitButton = h(`button.${variant}`, submitLabel);
  const onsubmit = async (event) => {
    event.preventDefault();
    submitButton.disabled = true;
    try {
      const submission = onSubmit(Object.fromEntries(new FormData(event.target)));
      event.target.dispatchEvent(new CustomEvent("saving", { bubbles: true, detail: submission }));
      await submission;
    } finally {
      submitButton.disabled = false;
      if (document.activeElement === document.body) submitButton.focus({ preventScroll: true });
    }
  };
  return h("form.stack", { onsubmit }, fields, h(".actions.end", submitButton));
}

/** Return a drop target and file picker that passes an array of files to `onFiles`. */
export function createDropzone(title, hint, onFiles) {
  const input = h("input.visually-hidden", {
    type: "file",
    multiple: true,
    onchange: () => {
      const files = [...input.files];
      input.value = "";
      return onFiles(files);
    },
  });
  const setDragOver = (event, isDragOver) => {
    event.preventDefault();
    dropzone.classList.toggle("drag-over", isDragOver);
  };
  const listeners = {
    ondragover: (event) => setDragOver(event, true),
    ondragleave: (event) => setDragOver(event, false),
    ondrop: (event) => {
      setDragOver(event, false);
      return onFiles([...event.dataTransfer.files]);
    },
  };
  const dropzone = h("label.dropzone", listeners, input, h("strong", title), h("span.muted", hint));
  return dropzone;
}
