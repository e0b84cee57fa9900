import { hasModel, session } from "../api.js";
import { createAvatar, createButton, createEmptyState, createHeading } from "../components.js";
import { h } from "../dom.js";
import { showEnrollmentDialog } from "../enrollment.js";
import { formatCount, formatPersonId, formatPersonName } from "../format.js";
import { bindSearchInput } from "../lists.js";
import { buildPageUrl, refreshPage, updateUrlQuery } from "../navigation.js";
import { createVirtualGrid } from "../virtual-grid.js";
import { renderPersonPage } from "./person.js";

/** Return the searchable list of people, or one person's page if `query` has an `id`. */
export async function renderPeoplePage(query, signal) {
  if (query.has("id")) return renderPersonPage(encodeURIComponent(query.get("id")));
  const addPerson = async () => (await showEnrollmentDialog()) && refreshPage();
  const addButton = hasModel() && createButton("Add a person", addPerson, "primary");
  const personCount = session.gallery.people;
  if (!personCount) {
    return [
      createHeading("People"),
      createEmptyState(
        "Nobody is enrolled yet",
        hasModel()
          ? "Add somebody from photos or your webcam."
          : "This gallery holds vectors alone, which another program imports.",
        addButton,
      ),
    ];
  }
  const searchInput = h("input", {
    type: "search",
    placeholder: "Search by name",
    "aria-label": "Search by name",
    value: query.get("name"),
  });
  const results = h("div");
  await bindSearchInput(searchInput, results, (name) => {
    if (!signal.aborted) updateUrlQuery({ name });
    const emptyState = createEmptyState("Nobody has that name", "Try a part of it.");
    return createVirtualGrid("people", { name }, createPersonTile, emptyState, { signal });
  });
  return [
    createHeading("People", formatCount(personCount, "person", "people"), searchInput, addButton),
    results,
  ];
}

const createPersonTile = (person) =>
  h(
    "li",
    h(
      "a.tile",
      { href: buildPageUrl("/people", { id: person.id }), title: formatPersonName(person) },
      createAvatar(person),
      h("strong", person.name),
      h(
        "span.muted",
        person.has_namesake && `${formatPersonId(person)} · `,
        formatCount(person.face_count, "face"),
      ),
    ),
  );
