import { buildUrl } from "../api.js";
import { createButton, createEmptyState } from "../components.js";
import { displayErrors, h, setChildren, showToast } from "../dom.js";
import { formatMatchLabel } from "../format.js";
import { createMediaFrame, createOverlay, drawBoxes } from "../overlay.js";
import { captureFrame, openWebcam } from "../webcam.js";

const FRAME_INTERVAL_MS = 100;

/** Return a panel that names the people in front of the webcam, until `pageSignal` aborts. */
export function createWebcamPanel(pageSignal) {
  const startButton = createButton("Start the webcam", startWebcam, "primary");
  const prompt = createEmptyState(
    "Try it on yourself",
    "Frames go to your facecone alone, and are not stored.",
    startButton,
  );
  const panel = h(".stack", prompt);

  // One controller owns the stream and the socket. It exists before the first await, and the start
  // button is disabled until it aborts, so no sequence of clicks can leave a second one running.
  async function startWebcam() {
    const controller = new AbortController();
    const signal = AbortSignal.any([pageSignal, controller.signal]);
    const stopWebcam = () => controller.abort();
    const statusLine = h("p.muted", { role: "status" }, "Waiting for the webcam…");
    const stopButton = createButton("Stop the webcam", stopWebcam);
    startButton.disabled = true;
    panel.append(h(".heading", statusLine, stopButton));
    stopButton.focus({ preventScroll: true });
    addEventListener("pagehide", stopWebcam, { signal });
    signal.addEventListener("abort", () => {
      const hadFocus = panel.contains(document.activeElement);
      startButton.disabled = false;
      setChildren(panel, prompt);
      if (hadFocus) startButton.focus({ preventScroll: true });
    });
    const reportFailure = (message) => {
      if (!signal.aborted) showToast(message, "error");
      stopWebcam();
    };
    try {
      const video = await openWebcam(signal);
      signal.throwIfAborted();
      const overlay = createOverlay();
      prompt.replaceWith(createMediaFrame(video.videoWidth, video.videoHeight, video, overlay));
      video.srcObject.getVideoTracks()[0].onended = () =>
        reportFailure("The webcam was disconnected.");
      const socket = streamFrames(video, signal, (reply) => showReply(reply, overlay, statusLine));
      socket.onclose = () => reportFailure("The connection to facecone was lost.");
    } catch (error) {
      reportFailure(error.message);
    }
  }

  return panel;
}

/** Return a WebSocket that sends a frame of `video` after each reply, until `signal` aborts. */
function streamFrames(video, signal, onReply) {
  const socket = new WebSocket(new URL(buildUrl("live"), location.href.replace(/^http/, "ws")));
  const sendFrame = displayErrors(async () => {
    const frame = !signal.aborted && (await captureFrame(video));
    if (frame && socket.readyState === WebSocket.OPEN) socket.send(frame);
  });
  socket.onopen = sendFrame;
  socket.onmessage = ({ data }) => {
    onReply(JSON.parse(data));
    setTimeout(sendFrame, FRAME_INTERVAL_MS);
  };
  signal.addEventListener("abort", () => socket.close());
  return socket;
}

function showReply({ tracks = [], ...frameSize }, overlay, statusLine) {
  const annotations = tracks.map((track) => ({ ...track, label: formatMatchLabel(track) }));
  drawBoxes(overlay, frameSize, annotations);
  const text = tracks.length
    ? `In view: ${tracks.map(formatMatchLabel).join(", ")}`
    : "Nobody is in view.";
  if (statusLine.textContent !== text) statusLine.textContent = text;
}
