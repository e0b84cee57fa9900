import { createField, createForm } from "../components.js";
import { showDialog } from "../dialogs.js";
import { h, setChildren } from "../dom.js";
import { downloadFile } from "./download.js";
import { createRadioGroup } from "./fields.js";

const FORMATS = [
  ["csv", "Spreadsheet (CSV)", "One row for each track"],
  ["json", "Data (JSON)", "Every detail of each track"],
  ["vtt", "Subtitles (WebVTT)", "A label for every face, named or not"],
  ["srt", "Subtitles (SRT)", "The names of the people on screen"],
  ["fcpxml", "Final Cut Pro (FCPXML)", "A timeline for a video editor"],
  ["otio", "OpenTimelineIO", "A timeline for a video editor"],
  ["edl", "Edit decision list (EDL)", "A timeline with one frame rate"],
];
const TIMELINE_FORMATS = ["fcpxml", "otio", "edl"];
const LAYOUTS = [
  ["subclips", "A clip for each appearance"],
  ["markers", "Whole videos, with a marker on each appearance"],
];

/** Export what the appearance `filters` select. `hasTimeline` is false for a photo. */
export function showExportDialog(filters, hasTimeline) {
  const isApplicable = ([format]) => {
    if (TIMELINE_FORMATS.includes(format)) return hasTimeline;
    if (["vtt", "srt"].includes(format)) return hasTimeline && Boolean(filters.scan_id);
    // A track shows one person, so the track formats cannot express `all` or `none`.
    return !filters.all?.length && !filters.none?.length;
  };
  const frameRateAttributes = {
    name: "frame_rate",
    type: "number",
    min: 1,
    max: 1000,
    step: "any",
  };
  const timelineFields = h(
    "fieldset.stack",
    { "aria-label": "Timeline" },
    createRadioGroup("The timeline has", "layout", LAYOUTS),
    !filters.scan_id &&
      createField("Only videos with this frame rate (optional)", frameRateAttributes),
  );
  const result = h(".stack.export-result", { role: "status" });
  const onSubmit = async (options) => {
    setChildren(result);
    const query = { ...filters, ...options };
    const { filename, warning } = await downloadFile("export", query);
    setChildren(result, h("p", `Downloaded ${filename}.`), warning && h("p.notice", warning));
    result.scrollIntoView({ block: "nearest" });
  };
  const formatField = createRadioGroup("Format", "format", FORMATS.filter(isApplicable));
  const form = createForm([formatField, timelineFields], "Download", onSubmit);
  const updateFields = () => {
    const isTimeline = TIMELINE_FORMATS.includes(new FormData(form).get("format"));
    timelineFields.hidden = timelineFields.disabled = !isTimeline;
  };
  form.addEventListener("change", updateFields);
  updateFields();
  return showDialog("Export", () => h(".stack", form, result));
}
