import { api } from "../api.js";
import { splitSourcePath } from "../format.js";

const MAX_LISTED_NAMES = 3;
/** As `after_track`, it omits every track of a scan. */
const MAX_TRACK_ID = 1e15;

export const RENDER_TITLES = {
  reel: "Highlight reel",
  redaction: "Redacted copy",
  annotation: "Annotated copy",
};

async function formatPeople(personIds) {
  const loadName = async (id) => (await api.get(`people/${id}`)).name;
  const names = await Promise.all(personIds.slice(0, MAX_LISTED_NAMES).map(loadName));
  const omittedCount = personIds.length - names.length;
  return new Intl.ListFormat("en").format(
    omittedCount ? [...names, `${omittedCount} more`] : names,
  );
}

async function formatRequest({ kind, request }) {
  const { scan_id, person_id, all = [], any = [], keep = [], hide = [] } = request[kind];
  const scan = scan_id && (await api.get(`scans/${scan_id}`, { after_track: MAX_TRACK_ID }));
  const filename = scan && splitSourcePath(scan.source)[1];
  if (kind === "reel")
    return `of ${await formatPeople([...all, ...any])}${filename ? ` in ${filename}` : ""}`;
  const visibleIds = person_id ? [person_id] : keep;
  if (visibleIds.length) return `of ${filename}, showing ${await formatPeople(visibleIds)}`;
  return hide.length ? `of ${filename}, hiding ${await formatPeople(hide)}` : `of ${filename}`;
}

/** Return a title such as "Redacted copy of party.mp4, hiding Ada". */
export async function describeRender(render) {
  try {
    return `${RENDER_TITLES[render.kind]} ${await formatRequest(render)}`;
  } catch (error) {
    // A render outlives the merge of a person whom it names.
    if (error.status !== 404) throw error;
    return RENDER_TITLES[render.kind];
  }
}
