import { api, hasModel, session } from "../../api.js";
import { createButton } from "../../components.js";
import { showFormDialog } from "../../dialogs.js";
import { h } from "../../dom.js";
import { formatFileSize, joinWithDots } from "../../format.js";
import { refreshPage } from "../../navigation.js";
import { createBadge, createSectionHeading, createSettingsRow } from "./components.js";
import { createModelChangePanel } from "./model-change.js";

/** Return the list of models, and the progress of a change, which updates until `signal` aborts. */
export async function renderModelSection(signal) {
  const [{ items: models }, status] = await Promise.all([api.get("/v1/models"), api.get("model")]);
  const getRank = (model) => {
    if (model.name === status.model) return 0;
    return describeRequiredSetup(model) ? 2 : 1;
  };
  models.sort((left, right) => getRank(left) - getRank(right));
  return [
    createSectionHeading(
      "Model",
      `The network that finds and compares the faces of the gallery ${session.gallery.name}. A change keeps the people, scans and confirmed names.`,
    ),
    !hasModel() &&
      h("p.notice", "This gallery holds imported vectors and no pictures, so it uses no model."),
    status.target_model && createModelChangePanel(status, signal),
    h(
      "ul.settings-list",
      models.map((model) => createModelRow(model, status)),
    ),
  ];
}

function createModelRow(model, status) {
  const { name, available, license_accepted: isAccepted } = model;
  const isInUse = name === status.model;
  const remedy = !isInUse && describeRequiredSetup(model);
  const results = model.accuracy.map(
    ({ protocol, correct, total }) => `${protocol} ${correct} of ${total}`,
  );
  return createSettingsRow({
    title: name,
    badges: [
      isInUse && createBadge("In use", "done"),
      !isInUse && createBadge(available ? "Installed" : "Not installed"),
      model.non_commercial && createBadge(isAccepted ? "License accepted" : "License not accepted"),
    ],
    details: [
      joinWithDots(
        model.license ? `${model.license} license` : "No license stated",
        model.non_commercial && "non-commercial use only",
        model.size_bytes > 0 && formatFileSize(model.size_bytes),
        model.embedding_ms && `${model.embedding_ms} ms per face`,
      ),
      results.length ? `Named correctly: ${results.join(", ")}` : "Accuracy not measured",
      name === "classic" && "It knows people only under one camera and light.",
      remedy && h("details", h("summary", `How to enable ${name}`), remedy),
    ],
    actions:
      !(isInUse || remedy || name === status.target_model) &&
      createButton("Use", () => confirmModelChange(model), "plain", {
        "aria-label": `Use ${name}`,
      }),
  });
}

/** Return the paragraphs on what the operator must do before `model` can be used, or null. */
function describeRequiredSetup({ name, available, downloadable, license_accepted: isAccepted }) {
  const steps = [
    !isAccepted &&
      h(
        "p",
        "Its license allows only non-commercial use. To accept it, restart facecone with ",
        h("code", "FACECONE_ACCEPT_NON_COMMERCIAL=true"),
        ".",
      ),
    !(available || downloadable) &&
      h(
        "p",
        "This server reads models from a directory, and downloads nothing. To add the files, run ",
        h("code", `facecone models download ${name}`),
        " on it.",
      ),
  ];
  return steps.some(Boolean) ? steps : null;
}

async function confirmModelChange({ name, available, size_bytes: sizeBytes }) {
  const size = sizeBytes ? formatFileSize(sizeBytes) : "its files";
  const paragraphs = [
    !available && h("p", `facecone first downloads the model (${size}) from Hugging Face.`),
    h(
      "p",
      `Every stored face is analyzed again with ${name}. The current model keeps working until that is done, and you can leave this page.`,
    ),
    h(
      "p.muted",
      "Imported vectors and the gallery's own calibration are dropped, and some earlier changes can no longer be undone.",
    ),
  ];
  const onSubmit = () => api.put("model", { model: name });
  if (!(await showFormDialog(`Use ${name}?`, paragraphs, "Change the model", onSubmit))) return;
  scrollTo(0, 0); // to the progress panel
  refreshPage();
}
