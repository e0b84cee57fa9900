// The page of one event.

import { api } from "../api.js";
import { createEmptyState, createHeading } from "../components.js";
import { h, setChildren } from "../dom.js";
import { buildPageUrl } from "../navigation.js";
import { buildEventQuery } from "./filters.js";
import { createEventTime, formatEventName } from "./labels.js";
import { refreshContinuously } from "./list.js";
import { createSnapshot } from "./snapshot.js";
import { renderVisitPanel } from "./visit-panel.js";

/** Return the event `id`, or the first event of `trackId`, and its neighbors under `filters`. */
export async function renderEventPage({ id, trackId }, filters, signal) {
  const [newerLink, olderLink] = ["‹ Newer", "Older ›"].map((label) => h("a.button", label));
  const content = h(".stack");
  let renderedJson;
  const showEvent = async (event) => {
    const eventJson = JSON.stringify(event);
    if (eventJson === renderedJson) return;
    setChildren(content, await renderEvent(event, newerLink, olderLink));
    renderedJson = eventJson;
  };
  await refreshContinuously(signal, async () => {
    try {
      const event = await (id ? api.get(`events/${encodeURIComponent(id)}`) : findEvent(trackId));
      await Promise.all([
        updateNeighborLink(newerLink, event, filters, true),
        updateNeighborLink(olderLink, event, filters, false),
      ]);
      await showEvent(event);
    } catch (error) {
      if (error.status !== 404) throw error;
      const cause = "It has expired, or was erased with its camera or its person.";
      setChildren(content, createEmptyState("This event does not exist", cause));
      return false;
    }
  });
  return [h("a.back-link", { href: buildPageUrl("/events", filters) }, "Events"), content];
}

/** Return the track's first event. Without one, return the track's fields under the same names. */
async function findEvent(trackId) {
  const query = { track_id: trackId, oldest_first: true, limit: 1 };
  const [event] = (await api.get("events/recent", query)).items;
  if (event) return event;
  const track = await api.get(`tracks/${encodeURIComponent(trackId)}`);
  if (!track.camera_id) throw Object.assign(new Error("A scan has no events"), { status: 404 });
  const { id, person, source, recorded } = track;
  return {
    track_id: id,
    track_ended: true,
    current_person: person,
    camera: source,
    time: recorded,
  };
}

async function updateNeighborLink(link, event, filters, isNewer) {
  const query = { ...buildEventQuery(filters), after: event.id, oldest_first: isNewer, limit: 1 };
  const [neighbor] = event.id ? (await api.get("events/recent", query)).items : [];
  link.ariaDisabled = neighbor ? null : "true";
  if (neighbor) link.href = buildPageUrl("/events", { ...filters, id: neighbor.id });
  else link.removeAttribute("href");
}

async function renderEvent(event, ...neighborLinks) {
  const subtitle = [`${event.camera} · `, createEventTime(event.time, "full", "long")];
  const panel = await renderVisitPanel(event);
  return [
    createHeading(formatEventName(event), subtitle, event.id && neighborLinks),
    h(".split.event-detail", createPicture(event), panel),
  ];
}

function createPicture(event) {
  if (event.snapshot) return createSnapshot(event, { alt: `The picture of ${event.camera}` });
  const href = buildPageUrl("/events", { track_id: event.track_id });
  const isStartLinked = event.kind === "ended" && !location.search.includes("track_id=");
  return createEmptyState(
    "No snapshot",
    "The whole picture is kept only for the moment when somebody is announced.",
    isStartLinked && h("a", { href }, "Go to the start of this visit"),
  );
}
