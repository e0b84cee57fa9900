import { hasScope } from "../api.js";
import { createWebcamPanel } from "../cameras/webcam-panel.js";
import { createHeading } from "../components.js";
import { h } from "../dom.js";
import { renderCameraSection } from "./cameras.js";
import { renderEventFeed } from "./events.js";

/** Return the webcam panel and, if the scope allows, the cameras and their events. */
export async function renderLivePage(query, signal) {
  return [
    createHeading("Live", "Who is in front of your webcam and your cameras, now."),
    h(
      ".split",
      h(
        ".stack",
        h("h2", "Webcam"),
        createWebcamPanel(signal),
        hasScope("admin") && (await renderCameraSection(signal, query.get("camera"))),
      ),
      hasScope("enroll") && h(".stack", h("h2", "Events"), await renderEventFeed(signal)),
    ),
  ];
}
