import { api } from "./api.js";
import { createButton, createField } from "./components.js";
import { showDialog } from "./dialogs.js";
import { displayErrors, h } from "./dom.js";
import { bindSearchInput } from "./lists.js";
import { confirmName, createPersonSummary } from "./people/namesakes.js";
import { createVirtualGrid } from "./virtual-grid.js";

/** Return the request body that names a group or a track as a person from `pickPerson`. */
export const buildNaming = ({ id, name, allow_namesake }) =>
  id ? { person_id: id } : { name, allow_namesake };

/**
 * Prompt for an enrolled person other than `excludedId`, and pass them to `onSelect`.
 * With `allowNew`, the user can enter a new name, which is passed as `{ name, allow_namesake }`.
 * Resolves as `showFormDialog` does.
 */
export function pickPerson(title, onSelect, { allowNew = false, excludedId = null } = {}) {
  const controller = new AbortController();
  return showDialog(title, (close) => {
    const nameField = createField("Name", { type: "search", autofocus: true, maxlength: 200 });
    const results = h(".person-options", h("p.muted", "Loading…"));
    let isPending = false;
    const selectPerson = async (person) => {
      if (isPending) return;
      isPending = true;
      try {
        if (!person.id) person = await confirmName(person.name, { chooseLabel: "Choose" });
        close((await onSelect(person)) ?? true);
      } finally {
        isPending = false;
      }
    };
    const createOption = (label, person) =>
      createButton(label, () => selectPerson(person), "person-option");
    const createListItem = (person) => h("li", createOption(createPersonSummary(person), person));
    const gridOptions = { signal: controller.signal, scroller: results, excludedId };
    displayErrors(bindSearchInput)(nameField.control, results, async (name) => [
      await createVirtualGrid("people", { name }, createListItem, null, gridOptions),
      allowNew && name && h(".new-person", createOption(`New person: ${name}`, { name })),
      h("p.muted.no-options", allowNew ? "Type a name." : "Nobody is found."),
    ]);
    nameField.control.addEventListener("input", () => results.scrollTo(0, 0));
    // Enter accepts only a whole name, because a partial match could select the wrong person.
    const onsubmit = async (event) => {
      event.preventDefault();
      const name = nameField.control.value.trim();
      if (!name) return;
      const { items } = await api.get("people", { full_name: name });
      const people = items.filter(({ id }) => id !== excludedId);
      const isUnambiguous = people.length === 1 && (!allowNew || people[0].name === name);
      if (isUnambiguous || allowNew) await selectPerson(isUnambiguous ? people[0] : { name });
    };
    return h("form.stack", { onsubmit }, nameField, results);
  }).finally(() => controller.abort());
}
