import { createDropzone } from "./components.js";
import { h } from "./dom.js";
import { navigate } from "./navigation.js";
import { addUpload, isUploadActive, removeUpload, uploads } from "./uploads/queue.js";
import { mountUploadTray } from "./uploads/tray.js";

export { filesByScanId } from "./uploads/queue.js";

let keepsUploads = false;

/** Return a dropzone that queues files for scans. A single file's scan opens when it is sent. */
export function createUploader() {
  const uploadFiles = async (files) => {
    const results = files.map((file) => addUpload(file, keepsUploads));
    if (files.length > 1 && location.pathname !== "/scans") navigate("/scans");
    if (files.length !== 1) return;
    const upload = await results[0];
    const isBusy = uploads.values().some(isUploadActive) || document.querySelector("dialog[open]");
    if (upload.state !== "done" || !uploader.isConnected || isBusy) return;
    removeUpload(upload);
    navigate(`/scans?id=${upload.scan.id}`);
  };
  const keepCheckbox = h("input", {
    type: "checkbox",
    checked: keepsUploads,
    onchange: () => (keepsUploads = keepCheckbox.checked),
  });
  const keepHint = "Otherwise a file is deleted from the server when its scan ends.";
  const uploader = h(
    ".uploader",
    createDropzone("Drop a video or a photo", "or choose one or more files", uploadFiles),
    h(
      "label.option",
      keepCheckbox,
      h("span", "Keep uploads for playback. ", h("span.muted", keepHint)),
    ),
  );
  return uploader;
}

mountUploadTray();
