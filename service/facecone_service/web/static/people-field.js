import { createButton } from "./components.js";
import { h, setChildren } from "./dom.js";
import { formatPersonName } from "./format.js";
import { pickPerson } from "./person-picker.js";

/**
 * Return a fieldset in which the user selects several people, initially `initialPeople`.
 * Its method `getPersonIds()` returns the selection, and it emits `change` events.
 */
export function createPeopleField(legend, initialPeople = []) {
  const peopleById = new Map(initialPeople.map((person) => [person.id, person]));
  const chipList = h("ul.person-chips");
  const createChip = (person) => {
    const name = formatPersonName(person);
    const removePerson = () => peopleById.delete(person.id) && commitChange();
    const removeButton = createButton("×", removePerson, "close", {
      "aria-label": `Remove ${name}`,
    });
    return h("li", h("span", name), removeButton);
  };
  const renderChips = () => setChildren(chipList, [...peopleById.values()].map(createChip));
  const commitChange = () => {
    renderChips();
    addButton.focus();
    fieldset.dispatchEvent(new Event("change", { bubbles: true }));
  };
  const addPerson = async () => {
    const person = await pickPerson("Add a person", (selectedPerson) => selectedPerson);
    if (!person) return;
    peopleById.set(person.id, person);
    commitChange();
  };
  const addButton = createButton("Add a person", addPerson);
  const fieldset = h(
    "fieldset.people-field",
    h("legend", legend),
    h(".actions", renderChips(), addButton),
  );
  return Object.assign(fieldset, { getPersonIds: () => [...peopleById.keys()] });
}
