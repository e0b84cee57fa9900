import { api } from "../api.js";
import { createButton, createFaceImage } from "../components.js";
import { showFormDialog } from "../dialogs.js";
import { h, setChildren } from "../dom.js";
import { createGroupSummary } from "./group-summary.js";

/** The group that was selected as the target of a merge, until the other group is selected. */
export class MergeSelection {
  banner = h(".card.merge-banner", { role: "status", hidden: true });
  #targetId = null;
  #groups = [];
  #cards = [];

  /** Show the selection on `cards`, which are those of `groups`. It ends if its group is gone. */
  update(groups = this.#groups, cards = this.#cards) {
    [this.#groups, this.#cards] = [groups, cards];
    const target = groups.find(({ id }) => id === this.#targetId);
    if (!target) this.#targetId = null;
    for (const [index, card] of cards.entries()) {
      const isTarget = groups[index] === target;
      const label = card.querySelector('[aria-keyshortcuts="m"] span');
      card.classList.toggle("selected", isTarget);
      if (label) label.textContent = isTarget ? "Cancel" : "Merge";
    }
    this.banner.hidden = !target;
    setChildren(
      this.banner,
      target && [
        createFaceImage(target.face_ids[0]),
        h("p", "Now choose Merge on another group of the same person."),
        createButton("Cancel", () => this.cancel()),
      ],
    );
  }

  cancel() {
    this.#targetId = null;
    this.update();
  }

  /** Select or deselect `group`, or merge it into the target. Resolves truthy after a merge. */
  async selectGroup(group) {
    const targetId = this.#targetId;
    if (targetId && targetId !== group.id) {
      const isMerged = await confirmMerge(targetId, group.id);
      if (isMerged) this.cancel();
      return isMerged;
    }
    this.#targetId = targetId ? null : group.id;
    this.update();
  }
}

async function confirmMerge(targetId, otherId) {
  const groups = await Promise.all([targetId, otherId].map((id) => api.get(`groups/${id}`)));
  const summaries = groups.map((group) => h(".stack.merge-side", createGroupSummary(group)));
  const onSubmit = () => api.post(`groups/${targetId}/merge`, { other_id: otherId });
  return showFormDialog("Are these the same person?", summaries, "Merge", onSubmit);
}
