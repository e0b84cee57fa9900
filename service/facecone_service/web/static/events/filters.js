// The filters of the events page, which are kept in its URL.

import { api, hasScope } from "../api.js";
import { createButton, createField } from "../components.js";
import { h, setChildren } from "../dom.js";
import { formatPersonName } from "../format.js";
import { pickPerson } from "../person-picker.js";
import { KIND_LABELS } from "./labels.js";

const KIND_OPTIONS = { "": "Visits", all: "All events", ...KIND_LABELS };
const [MIN_DATE, MAX_DATE] = ["1970-01-01", "2999-12-31"];

const isValidDate = (text) =>
  /^\d{4}-\d\d-\d\d$/.test(text) && MIN_DATE <= text && text <= MAX_DATE && Date.parse(text) >= 0;

/** Return the filters and the page cursor in the URL's `parameters`. An invalid one is empty. */
export function parseFilters(parameters) {
  const getValid = (name, isValid) => (isValid(parameters.get(name)) ? parameters.get(name) : "");
  const isId = (text) => /^[1-9]\d{0,17}$/.test(text);
  return {
    person_id: getValid("person_id", isId),
    camera_id: getValid("camera_id", isId),
    kind: getValid("kind", (kind) => Object.hasOwn(KIND_OPTIONS, kind)),
    from: getValid("from", isValidDate),
    to: getValid("to", isValidDate),
    after: getValid("after", isId),
  };
}

/** Return the request's query for `filters`, whose dates are whole days in the local time zone. */
export const buildEventQuery = ({ person_id, camera_id, kind, from, to }) => ({
  person_id,
  camera_id,
  kind: kind === "all" ? null : kind,
  visits: !kind,
  since: from && new Date(`${from}T00:00`).toISOString(),
  until: to && new Date(`${to}T23:59:59.999`).toISOString(),
});

/** Return the controls for `filters`. Each change is passed to `onChange({ [name]: value })`. */
export async function renderFilterControls(filters, onChange) {
  const createSelect = (label, name, options) =>
    h(
      "label.field",
      h("span", label),
      h(
        "select",
        { onchange: ({ target }) => onChange({ [name]: target.value }) },
        options.map(([value, text]) =>
          h("option", { value, selected: value === filters[name] }, text),
        ),
      ),
    );
  const createDateField = (label, name) =>
    createField(label, {
      type: "date",
      value: filters[name],
      min: MIN_DATE,
      max: MAX_DATE,
      onchange: ({ target: { value } }) => onChange({ [name]: isValidDate(value) ? value : "" }),
    });
  const [personControl, cameraNames] = await Promise.all([
    renderPersonControl(filters.person_id, onChange),
    loadCameraNames(filters.camera_id),
  ]);
  return h(
    ".event-filters",
    { role: "group", "aria-label": "Filters" },
    personControl,
    createSelect("Camera", "camera_id", [["", "All cameras"], ...cameraNames]),
    createSelect("Show", "kind", Object.entries(KIND_OPTIONS)),
    createDateField("From", "from"),
    createDateField("To", "to"),
  );
}

/** Return a Map of names by id. A key that cannot list cameras gets those with recent events. */
async function loadCameraNames(selectedId) {
  const listEvents = async (query) => (await api.get("events/recent", query)).items;
  const entries = hasScope("admin")
    ? (await api.get("cameras", { limit: 500 })).items.map(({ id, name }) => [id, name])
    : [
        ...(await listEvents({ limit: 500 })),
        ...(await listEvents({ limit: 1, camera_id: selectedId })),
      ].map(({ camera_id, camera }) => [camera_id, camera]);
  const names = new Map(entries);
  return selectedId && !names.has(selectedId) ? names.set(selectedId, "A removed camera") : names;
}

async function renderPersonControl(personId, onChange) {
  const pickButton = createButton("", async () => {
    const person = await pickPerson("Whose events?", (selectedPerson) => selectedPerson);
    if (person) await selectPerson(person);
  });
  const clearButton = createButton("×", () => selectPerson(null), "close", {
    "aria-label": "Show everybody",
  });
  const showPerson = (person) => {
    const name = person ? formatPersonName(person) : "Everybody";
    setChildren(pickButton, h("span", name)).ariaLabel = `Person: ${name}`;
    clearButton.hidden = !person;
  };
  const selectPerson = (person) => {
    showPerson(person);
    pickButton.focus();
    return onChange({ person_id: person?.id ?? "" });
  };
  const replaceErased = (error) =>
    error.status === 404 ? { name: "A removed person" } : Promise.reject(error);
  showPerson(personId ? await api.get(`people/${personId}`).catch(replaceErased) : null);
  return h(".field", h("span", "Person"), h(".person-filter", pickButton, clearButton));
}
