import { api } from "../../api.js";
import { createButton } from "../../components.js";
import { displayErrors, h, showToast } from "../../dom.js";
import { refreshPage } from "../../navigation.js";
import { poll } from "../../polling.js";

const POLL_INTERVAL_MS = 500;
const STATUS_TITLES = {
  downloading: "Downloading",
  embedding: "Analyzing the stored faces with",
  failed: "Could not change to",
};

/** Return the progress or failure of a model change. It updates in place, so no click is lost. */
export function createModelChangePanel(initialStatus, signal) {
  const { model, target_model: targetModel } = initialStatus;
  const requestModel = async (name) => {
    await api.put("model", { model: name });
    refreshPage();
  };
  const title = h("strong", { role: "status" });
  const percentage = h("span.muted");
  const progressBar = h("progress", { "aria-label": "Model change" });
  const errorText = h("p.alert", { role: "alert" });
  const retryButton = createButton("Try again", () => requestModel(targetModel), "primary");

  function showStatus({ status, progress, error }) {
    const hasFailed = status === "failed";
    setText(title, `${STATUS_TITLES[status]} ${targetModel}`);
    setText(percentage, progress === null ? "" : `${Math.round(100 * progress)}%`);
    const prefix = hasFailed ? "" : "facecone is trying again, after this error: ";
    setText(errorText, error ? prefix + error.detail.replaceAll("`", "") : "");
    if (progress === null) progressBar.removeAttribute("value");
    else progressBar.value = progress;
    progressBar.hidden = hasFailed;
    retryButton.hidden = !hasFailed;
  }

  showStatus(initialStatus);
  displayErrors(poll)(signal, POLL_INTERVAL_MS, async () => {
    const status = await api.get("model");
    if (signal.aborted) return false;
    if (status.target_model === targetModel) return showStatus(status);
    if (status.model === targetModel) showToast(`The gallery now uses ${targetModel}.`);
    refreshPage();
    return false;
  });
  return h(
    ".card.stack",
    h(".heading", title, percentage),
    progressBar,
    errorText,
    h(
      ".heading",
      h("p.muted", `The gallery still uses ${model}.`),
      h(
        ".actions",
        retryButton,
        createButton("Cancel the change", () => requestModel(model)),
      ),
    ),
  );
}

// An unchanged text is not replaced, so that it stays selected and is not announced again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
