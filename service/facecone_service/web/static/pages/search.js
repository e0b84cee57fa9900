import { createHeading } from "../components.js";
import { createDownloadsButton } from "../outputs.js";
import { renderPeopleSearch } from "../search/people-search.js";
import { renderPhotoSearch } from "../search/photo-search.js";
import { createViewLinks } from "../view-links.js";

const VIEW_LABELS = { people: "By name", photo: "By photo" };

/** Return the search for named people or, if `view` is "photo", for the person in a photo. */
export async function renderSearchPage(query) {
  const view = query.get("view") === "photo" ? "photo" : "people";
  return [
    createHeading("Search", "Find people in all the footage.", createDownloadsButton()),
    createViewLinks("/search", VIEW_LABELS, view),
    await (view === "photo" ? renderPhotoSearch() : renderPeopleSearch(query)),
  ];
}
