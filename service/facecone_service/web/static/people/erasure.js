import { api } from "../api.js";
import { showFormDialog } from "../dialogs.js";
import { h, setChildren, showToast } from "../dom.js";
import { formatCount, formatPersonName } from "../format.js";
import { buildPageUrl } from "../navigation.js";

const MAX_LISTED_UPLOADS = 10;

/** Ask what to do with the data that shows `person`, and erase them. Resolves to true if erased. */
export async function showErasureDialog(person) {
  const path = `people/${person.id}`;
  const questions = h(".stack.erasure-questions");
  let scope;
  const loadQuestions = async () => {
    scope = await api.get(`${path}/erasure`);
    setChildren(questions, await createQuestions(scope));
  };
  await loadQuestions();
  const erasePerson = async ({ tracks, unclear, uploads }) => {
    try {
      await api.delete(path, { tracks, unclear });
    } catch (error) {
      if (error.cause?.code !== "person_has_tracks") throw error;
      await loadQuestions();
      throw new Error(`${person.name} has appeared since. Choose what to do with that.`);
    }
    for (const scanId of uploads ? scope.kept_upload_scan_ids : [])
      await api.delete(`scans/${scanId}/original`).catch((error) => {
        if (error.status !== 404)
          showToast(`Scan ${scanId} keeps its upload. ${error.message}`, "error");
      });
    showToast(`${person.name} is erased.`);
  };
  const fields = [h("p", "Their name and faces are erased for good."), questions];
  const title = `Erase ${formatPersonName(person)}?`;
  return showFormDialog(title, fields, "Erase", erasePerson, "danger");
}

const createOption = (label, attributes) => h("label.option", h("input", attributes), label);

async function createQuestions(scope) {
  const createRadio = (value, label) =>
    createOption(label, { type: "radio", name: "tracks", value, required: true });
  const unclearCount = scope.unclear_track_ids.length;
  const runningCount = scope.unfinished_scan_ids.length;
  return [
    scope.track_count > 0 &&
      h(
        "fieldset",
        h("legend", `And their ${formatCount(scope.track_count, "appearance")}?`),
        createRadio("erase", "Erase them too"),
        createRadio("keep", "Keep them, without the name"),
      ),
    unclearCount > 0 &&
      createOption(
        `Also erase ${formatCount(unclearCount, "unclear appearance")} that may be them`,
        {
          type: "checkbox",
          name: "unclear",
          value: "erase",
        },
      ),
    scope.kept_upload_scan_ids.length > 0 && (await listKeptUploads(scope.kept_upload_scan_ids)),
    runningCount > 0 &&
      h("p", `${formatCount(runningCount, "running scan")} may still store their face.`),
  ];
}

async function listKeptUploads(scanIds) {
  const listedIds = scanIds.slice(0, MAX_LISTED_UPLOADS);
  const scans = await Promise.all(listedIds.map((id) => api.get(`scans/${id}`)));
  const createLink = ({ id, source }) =>
    h("li", h("a", { href: buildPageUrl("/scans", { id }), target: "_blank" }, source));
  const unlistedCount = scanIds.length - listedIds.length;
  return h(
    "fieldset",
    h("legend", `They stay visible in ${formatCount(scanIds.length, "kept upload")}`),
    h(
      "ul.kept-uploads",
      scans.map(createLink),
      unlistedCount > 0 && h("li", `and ${unlistedCount} more`),
    ),
    createOption("Delete these uploaded files too", { type: "checkbox", name: "uploads" }),
  );
}
