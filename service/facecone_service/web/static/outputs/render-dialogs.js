// The forms that start a highlight reel, a redacted copy or an annotated copy.

import { api } from "../api.js";
import { createField } from "../components.js";
import { showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { formatPersonName } from "../format.js";
import { createPeopleField } from "../people-field.js";
import { createRadioGroup } from "./fields.js";
import { showRenderDialog } from "./render-cards.js";
import { createScanField } from "./scan-field.js";

const MAX_PRESELECTED_PEOPLE = 10;
const REDACTION_MODES = {
  keep: ["Everybody except some people", "A face stays visible only where it is surely theirs"],
  hide: ["Only some people", "Any face that may be theirs is hidden too"],
  all: ["Everybody"],
};

/** Submit `buildRequest(values)` as a render, and then show its progress. */
async function showRenderForm(title, fields, submitLabel, buildRequest) {
  const onSubmit = (values) => api.post("renders", buildRequest(values));
  const render = await showFormDialog(title, fields, submitLabel, onSubmit);
  if (render) await showRenderDialog(render);
}

/** Return the people who are named in the tracks that `filters` select, longest on screen first. */
const listNamedPeople = async (filters) =>
  (await api.get("tracks/screen-time", filters)).items.map(({ person }) => person);

function getRequiredPersonIds(peopleField) {
  const personIds = peopleField.getPersonIds();
  if (!personIds.length) throw new Error("Add at least one person.");
  return personIds;
}

/** Render a reel of the appearance `filters`. Prompts for people unless `all` or `any` has some. */
export async function showReelDialog(filters) {
  const needsPeople = !filters.all?.length && !filters.any?.length;
  const { all, any, none = [], ...sourceFilters } = filters;
  const candidates = needsPeople ? await listNamedPeople(sourceFilters) : [];
  const initialPeople = candidates.filter(({ id }) => !none.includes(id));
  const peopleField =
    needsPeople && createPeopleField("People", initialPeople.slice(0, MAX_PRESELECTED_PEOPLE));
  const createSecondsField = (label, attributes) =>
    createField(label, { type: "number", step: "any", ...attributes });
  const paddingAttributes = { name: "padding", value: 0.5, min: 0, max: 60, required: true };
  const fields = [
    h("p.muted", "Joins their appearances into one video, oldest footage first."),
    peopleField,
    createSecondsField("Seconds before and after each appearance", paddingAttributes),
    createSecondsField("Maximum length in seconds (optional)", { name: "max_duration", min: 1 }),
  ];
  return showRenderForm("Highlight reel", fields, "Make the reel", (values) => ({
    reel: {
      ...filters,
      ...(needsPeople && { any: getRequiredPersonIds(peopleField) }),
      padding: Number(values.padding),
      max_duration: Number(values.max_duration) || null,
    },
  }));
}

/** Render a redacted copy of `scan`, or of one of the scans in which `person` appears. */
export async function showRedactionDialog({ person, scan }) {
  const modes = person ? ["hide", "keep", "all"] : ["all", "keep", "hide"];
  const modeOptions = modes.map((mode) => [mode, ...REDACTION_MODES[mode]]);
  const modeField = createRadioGroup("Hide the faces of", "mode", modeOptions);
  const peopleField = createPeopleField("People", person ? [person] : []);
  const updateFields = () => {
    const mode = modeField.querySelector(":checked").value;
    peopleField.hidden = mode === "all";
    peopleField.querySelector("legend").textContent = mode === "keep" ? "Keep visible" : "Hide";
  };
  modeField.addEventListener("change", updateFields);
  updateFields();
  const fields = [person && (await createScanField(person)), modeField, peopleField];
  return showRenderForm("Redact faces", fields, "Make the copy", ({ mode, scan_id = scan?.id }) => {
    if (!scan_id) throw new Error("Choose a file to redact.");
    const people = mode === "all" ? {} : { [mode]: getRequiredPersonIds(peopleField) };
    return { redaction: { scan_id, ...people } };
  });
}

/** Render a copy of `scan` with boxes and names drawn on it. */
export async function showAnnotationDialog(scan) {
  const people = await listNamedPeople({ scan_id: scan.id });
  const personSelect = h(
    "select",
    { name: "person_id" },
    h("option", { value: "" }, "Every face"),
    people.map((person) => h("option", { value: person.id }, formatPersonName(person))),
  );
  const fields = [
    h("p.muted", "Draws boxes and names on a copy of this file."),
    h("label.field", h("span", "Label"), personSelect),
  ];
  return showRenderForm("Annotated copy", fields, "Make the copy", ({ person_id }) => ({
    annotation: { scan_id: scan.id, person_id: person_id || null },
  }));
}
