import { createButton, createForm } from "./components.js";
import { h, raiseToasts, showToast } from "./dom.js";

const SAVING_TOAST_TIMEOUT_MS = 60_000;

/**
 * Show a modal dialog containing `createContent(close)`. Resolves to the argument of `close`.
 * If the dialog is dismissed while its form is saving, it resolves when the submission settles.
 */
export function showDialog(title, createContent) {
  const { promise, resolve } = Promise.withResolvers();
  const alert = h("p.alert", { role: "alert" });
  let result;
  let pendingSubmission = null;
  const close = (value) => {
    result = value;
    pendingSubmission = null;
    dialog.close();
  };
  const onsaving = async ({ detail }) => {
    alert.textContent = "";
    pendingSubmission = Promise.allSettled([detail]);
    await pendingSubmission;
    pendingSubmission = null;
  };
  const onclose = async () => {
    raiseToasts();
    dialog.remove();
    if (pendingSubmission) {
      const toast = showToast("Still saving…", "info", SAVING_TOAST_TIMEOUT_MS);
      await pendingSubmission;
      toast.remove();
    }
    resolve(result);
  };
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose, onsaving },
    h("h2", title),
    createContent(close),
    alert,
    createButton("×", () => dialog.close(), "close", { "aria-label": "Close" }),
  );
  document.body.append(dialog);
  dialog.showModal();
  raiseToasts();
  return promise;
}

/**
 * Show a dialog with one form. Resolves to the result of `onSubmit(values)`, to true if that is
 * nullish, or to undefined if the dialog is dismissed.
 */
export const showFormDialog = (title, fields, submitLabel, onSubmit, variant) =>
  showDialog(title, (close) =>
    createForm(
      fields,
      submitLabel,
      async (values) => close((await onSubmit(values)) ?? true),
      variant,
    ),
  );

/** Call `onConfirm` if the user confirms a destructive action. Resolves as `showFormDialog` does. */
export const confirmDeletion = (title, message, submitLabel, onConfirm) =>
  showFormDialog(title, h("p", message), submitLabel, onConfirm, "danger");
