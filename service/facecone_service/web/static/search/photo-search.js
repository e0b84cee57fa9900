import { api, buildFormData, session } from "../api.js";
import { createButton, createDropzone, createEmptyState } from "../components.js";
import { h, setChildren } from "../dom.js";
import { formatCount, formatMatchLabel, formatPersonName } from "../format.js";
import { buildPageUrl } from "../navigation.js";
import { createCropImage, createFaceChoice, detectFaces } from "../people/photo-selection.js";
import { createResultTile } from "./result-tile.js";

const PAGE_SIZE = 60;
const MAX_RESULT_COUNT = 1000;

/** A file cannot be part of a URL, so the last search is kept here for the Back button. */
let lastSearch = null;

/** Return the search for the tracks of the person in a photo. */
export async function renderPhotoSearch() {
  const photoPanel = h("div");
  const results = h("section.stack", { "aria-label": "Results" });
  const showStatus = (text) => setChildren(results, h("p.muted", { role: "status" }, text));
  const runSearch = async (changes) => {
    const search = (lastSearch = { ...lastSearch, ...changes });
    const { file, faces, face, limit } = search;
    if (faces.length > 1 && !face) return setChildren(results);
    const body = buildFormData({ files: file, face_box: face ? JSON.stringify(face.box) : [] });
    const showMore = () => runSearch({ limit: Math.min(limit + PAGE_SIZE, MAX_RESULT_COUNT) });
    const content = await api
      .post("tracks/search", body, { query: { limit } })
      .then(({ items }) => renderResults(items, limit, showMore))
      .catch((error) => h("p.notice", { role: "alert" }, error.message));
    if (search === lastSearch) setChildren(results, content);
  };
  const selectFace = (face) => {
    showStatus("Searching…");
    return runSearch({ face, limit: PAGE_SIZE });
  };
  const selectFile = async ([file]) => {
    if (!file) return;
    showStatus("Searching…");
    const faces = await detectFaces(file);
    lastSearch = { file, faces, galleryName: session.gallery.name };
    setChildren(photoPanel, createPhotoSummary(lastSearch, selectFace));
    await selectFace(null);
  };
  if (lastSearch?.galleryName === session.gallery.name) {
    setChildren(photoPanel, createPhotoSummary(lastSearch, selectFace));
    await runSearch();
  }
  const dropzone = createDropzone("Drop a photo, or choose one", "Nobody is enrolled.", selectFile);
  dropzone.control.multiple = false;
  return [dropzone, photoPanel, results];
}

function createPhotoSummary({ file, faces, face: selectedFace }, onSelect) {
  if (faces.length < 2) return h("p.muted", `Photo: ${file.name}`);
  const choices = faces.map((face, index) =>
    createFaceChoice(createCropImage(face, `Face ${index + 1} from the left`), {
      type: "radio",
      name: "face",
      checked: face === selectedFace,
      onchange: () => onSelect(face),
    }),
  );
  const legend = h("legend", `${file.name} shows ${faces.length} faces. Choose one.`);
  return h("fieldset", legend, h(".face-choices", choices));
}

function renderResults(likenesses, limit, showMore) {
  const { known = [], unclear = [] } = Object.groupBy(likenesses, ({ status }) => status);
  const createGrid = (items) => h("ul.grid", items.map(createLikenessTile));
  // The results are sorted by score, so a match among the last ones suggests that more follow.
  const hasMore =
    likenesses.length === limit &&
    limit < MAX_RESULT_COUNT &&
    likenesses.slice(-PAGE_SIZE / 2).some(({ status }) => status === "known");
  return [
    known.length
      ? [h(".heading", h("h2", "Matches"), createPeopleLinks(known)), createGrid(known)]
      : createEmptyState("No matches", "Nobody in the footage is surely this person."),
    hasMore && createButton("Show more", showMore),
    unclear.length > 0 &&
      h(
        "details.unclear-results",
        h("summary", `${formatCount(unclear.length, "face")} too unclear to tell`),
        createGrid(unclear),
      ),
  ];
}

/** Exports and reels select people by name, so they are offered through the search by name. */
function createPeopleLinks(matches) {
  const people = matches.map(({ track }) => track.person).filter(Boolean);
  const namesById = new Map(people.map((person) => [person.id, formatPersonName(person)]));
  const links = [...namesById].map(([id, name]) =>
    h("a.button", { href: buildPageUrl("/search", { any: id }) }, `All appearances of ${name}`),
  );
  const hint = h("p.muted", "To export these or make a reel, open one and name the person.");
  return links.length ? h(".actions", links) : hint;
}

const createLikenessTile = ({ track, score }) =>
  createResultTile(track, formatMatchLabel(track), `Similarity ${score.toFixed(2)}`);
