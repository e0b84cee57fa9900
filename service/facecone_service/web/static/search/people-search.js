// The search for appearances. The page's URL holds the same parameters as the request.

import { api } from "../api.js";
import { createEmptyState, createField } from "../components.js";
import { h, setChildren } from "../dom.js";
import { formatPersonName } from "../format.js";
import { createPagedList } from "../lists.js";
import { updateUrlQuery } from "../navigation.js";
import { createOutputActions } from "../outputs.js";
import { createPeopleField } from "../people-field.js";
import { createResultTile } from "./result-tile.js";

const PAGE_SIZE = 60;
const PEOPLE_LABELS = {
  all: "All of these, together",
  any: "At least one of these",
  none: "None of these",
};
const TEXT_FIELDS = {
  captured_since: ["Captured from", "2019 or 2019-06"],
  captured_until: ["Captured until", "2020-06-30"],
  source: ["File or camera name", "Any part of it"],
};
const INVALID_DATES_MESSAGE =
  "Enter dates as 2019, 2019-06 or 2019-06-30, with the earlier one first.";

/** Return the search form and its results, for the filters in `query`. */
export async function renderPeopleSearch(query) {
  const peopleLists = await Promise.all(
    Object.keys(PEOPLE_LABELS).map((name) => Promise.all(query.getAll(name).map(findPerson))),
  );
  const peopleFields = Object.entries(PEOPLE_LABELS).map(([name, label], index) => [
    name,
    createPeopleField(label, peopleLists[index].filter(Boolean)),
  ]);
  const textFields = Object.entries(TEXT_FIELDS).map(([name, [label, placeholder]]) =>
    createField(label, { name, placeholder, value: query.get(name) }),
  );
  const results = h("section.stack", { "aria-label": "Results" });
  let currentSearchKey;
  const runSearch = async (event) => {
    event?.preventDefault();
    const filters = Object.fromEntries([
      ...peopleFields.map(([name, field]) => [name, field.getPersonIds()]),
      ...textFields.map(({ control }) => [control.name, control.value.trim()]),
    ]);
    // A text field emits `change` on blur, which must not replace a result that is being clicked.
    const searchKey = JSON.stringify(filters);
    if (event?.type === "change" && searchKey === currentSearchKey) return;
    currentSearchKey = searchKey;
    if (event) updateUrlQuery(filters);
    results.ariaBusy = true;
    const content = await renderResults(filters).catch(createSearchError);
    if (searchKey !== currentSearchKey) return;
    setChildren(results, content).ariaBusy = false;
  };
  const form = h(
    "form.card.search-form",
    { role: "search", onsubmit: runSearch, onchange: runSearch },
    peopleFields.map(([, field]) => field),
    textFields,
    h(".actions.end", h("button.primary", "Search")),
  );
  await runSearch();
  const missingPersonNotice =
    peopleLists.flat().includes(null) &&
    h("p.notice", "Somebody in this search was erased or merged, and is left out of it.");
  return [missingPersonNotice, form, results];
}

/** Return the person with the id `personId`, or null. */
const findPerson = (personId) =>
  api.get(`people/${encodeURIComponent(personId)}`).catch((error) => {
    if (error.status !== 404) throw error;
    return null;
  });

function createSearchError(error) {
  const hasInvalidDates = error.status === 422 && /captured_/.test(JSON.stringify(error.cause));
  return h("p.notice", { role: "alert" }, hasInvalidDates ? INVALID_DATES_MESSAGE : error.message);
}

async function renderResults(formValues) {
  const { all, any, none } = formValues;
  if ([...all, ...any].some((personId) => none.includes(personId)))
    throw new Error("The same person cannot be both included and excluded.");
  const filters = Object.fromEntries(
    Object.entries(formValues).filter(([, value]) => value.length),
  );
  const query = { ...filters, limit: PAGE_SIZE };
  const list = await createPagedList("ul.grid", "appearances", query, createAppearanceTile, null);
  if (!list) return createEmptyState("No appearances found", formatEmptyHint(filters));
  // One person in `all` selects the same as in `any`, which every export format accepts.
  const selection = all.length === 1 && !any.length ? { ...filters, all: [], any: all } : filters;
  const actions = h(".actions", createOutputActions({ filters: selection }));
  return [h(".heading", h("h2", "Appearances"), actions), list];
}

function formatEmptyHint(filters) {
  if (filters.captured_since || filters.captured_until)
    return "Try other dates. Files that record no capture date are left out of a search by date.";
  return Object.keys(filters).length
    ? "Try fewer filters. Only faces that have a name are searched."
    : "Name people in Review, or search by photo.";
}

function createAppearanceTile(appearance) {
  const names = new Intl.ListFormat("en").format(appearance.people.map(formatPersonName));
  // The date is the file's local one, as in the filters.
  return createResultTile(
    appearance,
    names,
    appearance.scan_id && appearance.captured?.slice(0, 10),
  );
}
