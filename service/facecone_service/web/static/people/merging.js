import { api } from "../api.js";
import { createAvatar } from "../components.js";
import { showFormDialog } from "../dialogs.js";
import { h } from "../dom.js";
import { formatPersonName } from "../format.js";
import { createFaceComparison } from "./face-comparison.js";
import { requireAnswer } from "./namesakes.js";

const COMPARISON_MESSAGES = {
  same: "Their faces match.",
  unclear: "It is unclear whether these faces are one person. Look at them before you merge.",
  different: "These faces look like two different people. Merging would give both one name.",
};

/** Show both faces, and merge `duplicate` into `person`. Rejects as `requireAnswer` does. */
export async function confirmMerge(person, duplicate) {
  const other = { other_id: duplicate.id };
  const { status } = await api.get(`people/${person.id}/comparison`, other);
  const [name, duplicateName] = [person, duplicate].map(formatPersonName);
  const fields = [
    createFaceComparison([createAvatar(person), name], [createAvatar(duplicate), duplicateName]),
    // The message takes the focus, so that a repeated Enter from the picker does not merge.
    h(
      status === "same" ? "p.verdict" : "p.verdict.notice",
      { tabindex: -1, autofocus: true },
      COMPARISON_MESSAGES[status],
    ),
    h("p", `${name} gets all the faces and appearances of ${duplicateName}. You can undo this.`),
  ];
  const [label, variant] = status === "different" ? ["Merge anyway", "danger"] : ["Merge"];
  const onSubmit = () => api.post(`people/${person.id}/merge`, other);
  return requireAnswer(showFormDialog("Merge them?", fields, label, onSubmit, variant));
}
