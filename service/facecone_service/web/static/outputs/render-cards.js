// Shows renders: their progress, and then a preview and a download link.

import { api, buildUrl } from "../api.js";
import { createButton } from "../components.js";
import { showDialog } from "../dialogs.js";
import { displayErrors, h, setChildren } from "../dom.js";
import { formatErrorMessage } from "../error-messages.js";
import { formatDateTime, formatFileSize, joinWithDots } from "../format.js";
import { createPagedList } from "../lists.js";
import { poll } from "../polling.js";
import { describeRender, RENDER_TITLES } from "./render-description.js";

const POLL_INTERVAL_MS = 700;
const REDACTION_NOTICE =
  "Check the whole copy before you publish it. A face can be missed, and a voice or clothing can also identify somebody.";

const isUnfinished = ({ state }) => state === "queued" || state === "running";

/** Show a dialog with `createContent(signal)`, whose signal aborts when the dialog closes. */
async function showPollingDialog(title, createContent) {
  const controller = new AbortController();
  const content = await createContent(controller.signal);
  await showDialog(title, () => content);
  controller.abort();
}

/** Show the progress of `render`, and then its preview. */
export const showRenderDialog = (render) =>
  showPollingDialog(RENDER_TITLES[render.kind], (signal) =>
    h(
      ".stack",
      h("ul.renders", createRenderCard(render, signal, true)),
      h("p.muted", "You can close this. The file stays under Downloads."),
    ),
  );

/** List the gallery's renders, newest first. */
export const showDownloadsDialog = () =>
  showPollingDialog("Downloads", (signal) =>
    createPagedList(
      "ul.renders",
      "renders",
      { limit: 10 },
      (render) => createRenderCard(render, signal, false),
      h("p.muted", "Highlight reels, redacted copies and annotated copies appear here."),
    ),
  );

/** The controls are created once, so that a progress update never replaces one during a click. */
function createRenderCard(initialRender, signal, isPreviewOpen) {
  const path = `renders/${initialRender.id}`;
  const [title, status] = [h("strong"), h("p.muted", { role: "status", tabindex: -1 })];
  const progressBar = h("progress", { "aria-label": "Progress" });
  const [output, outputActions] = [h(".stack.render-output"), h(".actions")];
  let isDeleted = false;
  const showDeleted = (message) => {
    isDeleted = true;
    status.textContent = message;
    setChildren(card, h("div", title, status));
    status.focus();
  };
  const ignoreMissing = (error) => {
    if (error.status !== 404) throw error;
  };
  const deleteRender = async () => {
    await api.delete(path).catch(ignoreMissing);
    showDeleted(progressBar.hidden ? "Deleted." : "Canceled.");
  };
  const deleteButton = createButton("Cancel", deleteRender);
  const update = (render) => {
    const statusText = formatStatus(render);
    if (status.textContent !== statusText) status.textContent = statusText;
    progressBar.value = render.progress;
    if (isUnfinished(render)) return true;
    progressBar.hidden = true;
    deleteButton.textContent = "Delete";
    if (render.error)
      setChildren(output, h("p.notice", formatErrorMessage({ problem: render.error })));
    else showOutput(render, output, outputActions, isPreviewOpen);
    return false;
  };
  const actions = h(".actions", outputActions, deleteButton);
  const card = h("li.stack", h("div", title, status), progressBar, output, actions);
  title.textContent = RENDER_TITLES[initialRender.kind];
  displayErrors(async () => setChildren(title, await describeRender(initialRender)))();
  if (update(initialRender))
    displayErrors(poll)(signal, POLL_INTERVAL_MS, async () => {
      const render = await api.get(path).catch(ignoreMissing);
      if (!render && !isDeleted) showDeleted("Deleted.");
      return !isDeleted && update(render);
    });
  return card;
}

function formatStatus({ state, size, created, expires }) {
  if (state === "queued") return "Waiting to start…";
  if (state === "running") return "In progress…";
  if (state === "failed") return joinWithDots("Failed", formatDateTime(created));
  return joinWithDots("Ready", formatFileSize(size), `kept until ${formatDateTime(expires)}`);
}

function showOutput(render, container, actions, isPreviewOpen) {
  const src = buildUrl(`renders/${render.id}/file`);
  const warnings = render.warnings.map((warning) => h("p.notice", warning));
  const showPreview = () => {
    const preview = render.media_type.startsWith("image/")
      ? h("img", { src, alt: "Preview" })
      : h("video", { src, controls: true, playsinline: true, "aria-label": "Preview" });
    const notice = render.kind === "redaction" && h("p.notice", REDACTION_NOTICE);
    setChildren(container, preview, notice, warnings);
    if (previewButton.matches(":focus")) downloadLink.focus();
    previewButton.remove();
  };
  const downloadLink = h("a.button.primary", { href: src, download: true }, "Download");
  const previewButton = createButton("Preview", showPreview);
  setChildren(actions, downloadLink, previewButton);
  if (isPreviewOpen) showPreview();
  else setChildren(container, warnings);
}
