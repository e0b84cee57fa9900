import { api } from "../../api.js";
import { createEmptyState } from "../../components.js";
import { h } from "../../dom.js";
import { formatDateTime, joinWithDots } from "../../format.js";
import { createPagedList } from "../../lists.js";
import { createSectionHeading } from "./components.js";

const PAGE_SIZE = 50;
/** Each action's description. The record's subject, if it has one, replaces the braces. */
const ACTION_TEMPLATES = {
  enroll: "Enrolled faces of person {}",
  import: "Imported people: {}",
  merge: "Merged person {}",
  split: "Split person {}",
  delete: "Erased person {}",
  remove_face: "Removed a face of person {}",
  correct: "Corrected track {}",
  undo: "Undid change {}",
  export: "Exported scan {}",
  render: "Started export {}",
  delete_render: "Deleted export {}",
  keep_original: "Kept the video of scan {}",
  delete_original: "Deleted the video of scan {}",
  restore_library_scans: "Restored the scans of library {}",
  change_model: "Chose the model {}",
  delete_gallery: "Deleted the gallery",
  backup: "Made a backup",
  restore: "Restored a backup",
};
/** The past tense of the verb in the other actions, which have the form `verb_noun`. */
const PAST_TENSES = {
  add: "Added",
  change: "Changed",
  create: "Created",
  delete: "Deleted",
  disable: "Disabled",
  enable: "Enabled",
  remove: "Removed",
  revoke: "Revoked",
};
const ACTOR_LABELS = {
  localhost: "Without a key",
  "command line": "Command line",
  FACECONE_API_KEY: "The server's configured key",
};

/** Return the audit log, newest first, which loads more records as it scrolls. */
export async function renderAuditLogSection() {
  const keys = (await api.get("/v1/keys")).items;
  const keyLabels = new Map(keys.map(({ id, name }) => [`key ${id}`, `${name} (key ${id})`]));
  const renderRecord = (record) => {
    const actor = keyLabels.get(record.actor) ?? ACTOR_LABELS[record.actor] ?? record.actor;
    return h(
      "li.settings-row",
      h(
        ".settings-row-text",
        h("p", describeAction(record)),
        h("p.muted", joinWithDots(actor, record.gallery && `in ${record.gallery}`)),
      ),
      h("time.muted", { datetime: record.time }, formatDateTime(record.time)),
    );
  };
  return [
    createSectionHeading(
      "Audit log",
      "Who changed, erased or exported what. People appear by number, so the log names nobody who was erased.",
    ),
    await createPagedList(
      "ol.settings-list.compact",
      "/v1/audit",
      { limit: PAGE_SIZE },
      renderRecord,
      createEmptyState("Nothing recorded yet", "Enrollments, deletions and exports appear here."),
    ),
  ];
}

function describeAction({ action, subject }) {
  if (action === "export" && !subject) return "Exported tracks";
  const [verb, ...nouns] = action.split("_");
  const defaultTemplate = [PAST_TENSES[verb] ?? verb, ...nouns, "{}"].join(" ");
  const template = ACTION_TEMPLATES[action] ?? defaultTemplate;
  return template.replace("{}", () => subject ?? "").trim();
}
