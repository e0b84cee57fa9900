import { api } from "../api.js";
import { createButton, createFaceImage } from "../components.js";
import { correctTrack } from "../corrections.js";
import { h } from "../dom.js";
import {
  formatCount,
  formatMatchReason,
  formatPersonName,
  formatTrackTime,
  splitSourcePath,
} from "../format.js";
import { buildMomentUrl } from "../moments.js";
import { buildNaming, pickPerson } from "../person-picker.js";
import { showGroupDialog } from "./group-dialog.js";
import { createGroupSummary } from "./group-summary.js";

/** Each of `actions` is `[label, shortcutKey, action, variant]`. */
function createCard(queue, label, content, actions) {
  const buttons = actions.map(([text, shortcutKey, action, variant]) =>
    createButton(
      [h("span", text), h("kbd", { "aria-hidden": "true" }, shortcutKey)],
      () => queue.runAction(card, action),
      variant,
      { "aria-keyshortcuts": shortcutKey },
    ),
  );
  const attributes = { tabindex: -1, "aria-label": label };
  const card = h("li.card.review-card.stack", attributes, content, h(".actions", buttons));
  return card;
}

/** Prompt for a new or an enrolled person, and give their name to the group or track at `path`. */
async function nameSubject(path) {
  await api.get(path); // rejects before the prompt if the card is out of date
  const assignPerson = (person) => api.post(`${path}/name`, buildNaming(person));
  return pickPerson("Who is this?", assignPerson, { allowNew: true });
}

/** Return the card of `group` in `queue`. `merge` is the page's MergeSelection. */
export function createGroupCard(group, queue, merge) {
  const path = `groups/${group.id}`;
  const toggleIgnored = () => api.patch(path, { ignored: !group.ignored });
  return createCard(
    queue,
    `Group of ${formatCount(group.size, "track")}`,
    createGroupSummary(group),
    [
      ["Name", "n", () => nameSubject(path), "primary"],
      ["Open", "o", () => showGroupDialog(path)],
      ["Merge", "m", () => merge.selectGroup(group)],
      [group.ignored ? "Restore" : "Ignore", "i", toggleIgnored],
    ],
  );
}

/** Return the card of the unclear `track` in `queue`, beside a face of its best candidate. */
export function createTrackCard(track, queue) {
  const [{ person: candidate }] = track.candidates;
  const title = `Is this ${formatPersonName(candidate)}?`;
  const createFigure = (image, caption) => h("figure", image, h("figcaption.muted", caption));
  const faces = h(".faces.comparison", createFigure(createFaceImage(track.face_id), "This face"));
  api.get(`people/${candidate.id}`).then(
    ({ face_id }) =>
      face_id && faces.append(createFigure(createFaceImage(face_id), formatPersonName(candidate))),
    () => {}, // the card is usable without the candidate's face
  );
  const linkText = `${splitSourcePath(track.source)[1]}, ${formatTrackTime(track)}`;
  const caption = h(
    "div",
    h("strong", title),
    h("p.muted", formatMatchReason(track)),
    h("a", { href: buildMomentUrl(track) }, linkText),
  );
  return createCard(
    queue,
    title,
    [faces, caption],
    [
      ["Yes", "y", () => correctTrack(track, candidate, true), "primary"],
      ["No", "x", () => correctTrack(track, candidate, false)],
      ["Somebody else", "n", () => nameSubject(`tracks/${track.id}`)],
    ],
  );
}
