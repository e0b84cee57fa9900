import { api } from "../api.js";
import { createField } from "../components.js";
import { h } from "../dom.js";
import { splitSourcePath } from "../format.js";
import { bindSearchInput } from "../lists.js";
import { createRadioOption } from "./fields.js";

const APPEARANCE_LIMIT = 1000;
const MAX_LISTED_SCANS = 50;
const MIN_SCANS_FOR_FILTER = 6;

/** Return a fieldset that selects, as `scan_id`, one of the scans in which `person` appears. */
export async function createScanField(person) {
  const filterField = createField("Filter by file name", { type: "search" });
  const optionList = h(".scan-options");
  await bindSearchInput(filterField.control, optionList, async (source) => {
    // The largest gap joins all of the person's tracks in a file into one appearance.
    const query = { any: person.id, source, max_gap: 86_400, limit: APPEARANCE_LIMIT };
    const { items, next } = await api.get("appearances", query);
    const scans = items.filter(({ scan_id }) => scan_id);
    if (!source) filterField.hidden = !next && scans.length < MIN_SCANS_FOR_FILTER;
    if (!scans.length) return h("p.muted", `No scanned file with ${person.name} is found.`);
    const options = scans.slice(0, MAX_LISTED_SCANS).map((scan) => {
      const [directory, filename] = splitSourcePath(scan.source);
      const attributes = { name: "scan_id", value: scan.scan_id, checked: scans.length === 1 };
      return createRadioOption(filename, directory, attributes);
    });
    const isTruncated = next || scans.length > MAX_LISTED_SCANS;
    return [options, isTruncated && h("p.muted", "Filter by name to see the other files.")];
  });
  return h("fieldset.radio-group", h("legend", "File"), filterField, optionList);
}
