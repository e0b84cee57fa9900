import { api, hasModel, hasScope } from "../api.js";
import { createButton, createFaceImage, createField, createHeading } from "../components.js";
import { confirmDeletion, showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { showEnrollmentDialog } from "../enrollment.js";
import {
  formatCount,
  formatDateTime,
  formatDuration,
  formatPersonName,
  formatTrackSpan,
  joinWithDots,
  splitSourcePath,
} from "../format.js";
import { createPagedList } from "../lists.js";
import { buildPageUrl, navigate, refreshPage, updateUrlQuery } from "../navigation.js";
import { createOutputActions } from "../outputs.js";
import { showErasureDialog } from "../people/erasure.js";
import { confirmMerge } from "../people/merging.js";
import { confirmName } from "../people/namesakes.js";
import { createEnrolledFace, showSplitDialog } from "../people/splitting.js";
import { pickPerson } from "../person-picker.js";

const PAGE_SIZE = 30;
const VIEW_LABELS = { frontal: "from the front", left: "facing left", right: "facing right" };
const formatViews = (views) => new Intl.ListFormat("en").format(views.map((v) => VIEW_LABELS[v]));

/** Return one person's faces, appearances, visits and actions. `personId` is URL-encoded. */
export async function renderPersonPage(personId) {
  const person = await api.get(`people/${personId}`);
  const fileQuery = { all: person.id, source_kind: "file", limit: PAGE_SIZE };
  const cameraQuery = { person_id: person.id, source_kind: "camera", limit: PAGE_SIZE };
  const [screenTimes, faces, appearances, visits] = await Promise.all([
    api.get("tracks/screen-time", { person_id: person.id }),
    createPagedList("ul.grid.small", `people/${person.id}/faces`, {}, (face) =>
      createFaceTile(person, face),
    ),
    createPagedList("ul.appearances", "appearances", fileQuery, createAppearanceCard),
    createPagedList("ul.appearances", "tracks", cameraQuery, createVisitCard),
  ]);
  const [screenTime] = screenTimes.items;
  const subtitle = joinWithDots(
    formatCount(person.face_count, "face"),
    screenTime && `${formatDuration(screenTime.seconds)} on screen`,
    !person.has_namesake && person.external_id,
  );
  return [
    h("a.back-link", { href: buildPageUrl("/people") }, "All people"),
    createHeading(formatPersonName(person), subtitle, createPersonActions(person)),
    h("h2", "Faces"),
    person.missing_views.length > 0 &&
      h("p.muted", `For better recognition, add a photo ${formatViews(person.missing_views)}.`),
    faces ?? h("p.muted", "None, so this person is not recognized."),
    hasModel() && [
      h(".heading", h("h2", "Appearances"), h(".actions", createOutputActions({ person }))),
      appearances
        ? h(visits ? ".bounded-list" : "div", appearances)
        : h("p.muted", "None in the scanned files."),
    ],
    visits && [h("h2", "Camera visits"), visits],
  ];
}

function createPersonActions(person) {
  const refreshAfter = (action) => async () => (await action(person)) && refreshPage();
  const erasePerson = async () => (await showErasureDialog(person)) && navigate("/people");
  return [
    hasModel() && createButton("Add photos", refreshAfter(showEnrollmentDialog), "primary"),
    createButton("Rename", refreshAfter(showRenameDialog)),
    createButton("Merge", refreshAfter(pickDuplicate)),
    createButton("Split", refreshAfter(showSplitDialog)),
    hasScope("admin") && createButton("Erase", erasePerson, "danger"),
  ];
}

function showRenameDialog(person) {
  const attributes = { name: "name", value: person.name, required: true, maxlength: 200 };
  return showFormDialog("Rename", createField("Name", attributes), "Rename", async ({ name }) => {
    if (name === person.name) return person;
    const change = await confirmName(name, { chooseLabel: "Merge", excludedId: person.id });
    return change.id ? mergeIntoNamesake(person, change) : api.patch(`people/${person.id}`, change);
  });
}

async function mergeIntoNamesake(person, namesake) {
  await confirmMerge(namesake, person);
  updateUrlQuery({ id: namesake.id });
}

const pickDuplicate = (person) =>
  pickPerson(`Who else is ${formatPersonName(person)}?`, (other) => confirmMerge(person, other), {
    excludedId: person.id,
  });

function createFaceTile(person, face) {
  const deleteFace = async () => {
    const message = `It will no longer be used to recognize ${person.name}.`;
    const onConfirm = () => api.delete(`people/${person.id}/faces/${face.id}`);
    if (await confirmDeletion("Remove this face?", message, "Remove", onConfirm)) refreshPage();
  };
  return h(
    "li.tile",
    createEnrolledFace(face, `A face of ${person.name}`),
    person.face_count > 1 &&
      createButton("Remove", deleteFace, "ghost", { "aria-label": `Remove face ${face.id}` }),
  );
}

const createCard = (href, faceId, title, subtitle) =>
  h(
    "li",
    h(
      "a.card",
      { href },
      faceId && createFaceImage(faceId),
      h("div", h("strong", title), h("span.muted", subtitle)),
    ),
  );

function createAppearanceCard(appearance) {
  const { scan_id, track_id, face_id, source, start, end, captured } = appearance;
  const href = buildPageUrl("/scans", { id: scan_id, t: start, track: track_id });
  const details = [
    end > start && formatTrackSpan(appearance),
    captured && formatDateTime(captured),
  ];
  return createCard(href, face_id, splitSourcePath(source)[1], joinWithDots(...details));
}

function createVisitCard({ id, face_id, source, recorded, start, end }) {
  const href = buildPageUrl("/events", { track_id: id });
  const details = joinWithDots(source, formatDuration(end - start));
  return createCard(href, face_id, formatDateTime(recorded), details);
}
