// The questions that precede a new person whose name or face is already enrolled.

import { api } from "../api.js";
import { createAvatar, createButton } from "../components.js";
import { showDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { formatCount, formatPersonName } from "../format.js";

const MAX_LISTED_NAMESAKES = 20;

/** Return the face, name and face count of `person`, for a row of a list. */
export const createPersonSummary = (person) => [
  createAvatar(person),
  h("strong", formatPersonName(person)),
  h("span.muted", formatCount(person.face_count, "face")),
];

/** Resolve to the result of `dialog`. If it is dismissed, reject silently, so its opener stays. */
export async function requireAnswer(dialog) {
  const answer = await dialog;
  if (!answer) throw new DOMException("The dialog was dismissed", "AbortError");
  return answer;
}

/**
 * Ask for confirmation if anybody but `excludedId` has `name`, ignoring case and accents.
 *
 * Resolves to `{ name, allow_namesake }` or, if `chooseLabel` is passed and the user presses that
 * button of a namesake, to that person. Rejects as `requireAnswer` does.
 */
export async function confirmName(name, { chooseLabel, excludedId } = {}) {
  const { items } = await api.get("people", { full_name: name, limit: MAX_LISTED_NAMESAKES });
  const namesakes = items.filter(({ id }) => id !== excludedId);
  if (!namesakes.length) return { name, allow_namesake: false };
  const createRow = (person, close) =>
    h(
      "li.person-row",
      createPersonSummary(person),
      chooseLabel &&
        createButton(chooseLabel, () => close(person), "primary", {
          "aria-label": `${chooseLabel}: ${formatPersonName(person)}`,
        }),
    );
  const dialog = showDialog(`${namesakes[0].name} is already enrolled`, (close) =>
    h(
      ".stack",
      h("p", "Two people can have the same name. Each is then shown with a number."),
      h(
        "ul.stack",
        namesakes.map((person) => createRow(person, close)),
      ),
      h(
        ".actions.end",
        createButton("Change the name", () => close()),
        createButton("This is a different person", () => close({ name, allow_namesake: true })),
      ),
    ),
  );
  return requireAnswer(dialog);
}
