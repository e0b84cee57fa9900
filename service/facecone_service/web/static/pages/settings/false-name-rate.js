import { api, session } from "../../api.js";
import { createField, createForm } from "../../components.js";
import { h, showToast } from "../../dom.js";
import { formatCount } from "../../format.js";
import { refreshPage } from "../../navigation.js";
import { createRadioButton, createSectionHeading } from "./components.js";

const PRESETS = [
  [0.01, "Names more people, and makes more mistakes."],
  [0.003, "The default."],
  [0.001, "Fewer mistakes, and more faces stay unnamed."],
  [0.0001, "For when a wrong name is costly. Only clear faces get a name."],
];
const [MIN_DENOMINATOR, MAX_DENOMINATOR] = [10, 1_000_000];

const formatRate = (rate) => `1 in ${formatCount(Math.round(1 / rate), "stranger")}`;

/** Return the form that sets the selected gallery's target false positive identification rate. */
export function renderFalseNameRateSection() {
  const { name, false_name_rate: currentRate } = session.gallery;
  const isCustom = !PRESETS.some(([rate]) => rate === currentRate);
  const customField = createField("One false name in how many strangers?", {
    name: "denominator",
    type: "number",
    min: MIN_DENOMINATOR,
    max: MAX_DENOMINATOR,
    value: Math.round(1 / currentRate),
    required: true,
  });
  const showCustomField = (isShown) => {
    customField.hidden = customField.control.disabled = !isShown;
  };
  showCustomField(isCustom);
  const choices = h(
    "fieldset",
    { onchange: ({ target }) => showCustomField(!target.value) },
    h("legend", "Allow a false name for"),
    PRESETS.map(([rate, hint]) =>
      createRadioButton("rate", rate, formatRate(rate), hint, rate === currentRate),
    ),
    createRadioButton("rate", "", "Another number", null, isCustom),
  );
  const saveRate = async ({ rate, denominator }) => {
    await api.patch(`/v1/galleries/${name}`, { false_name_rate: Number(rate) || 1 / denominator });
    showToast("Saved. Earlier scans are matched again, and confirmed names stay.");
    refreshPage();
  };
  return [
    createSectionHeading(
      "False names",
      `How often somebody who is not enrolled in the gallery ${name} may be given an enrolled person's name.`,
    ),
    h(
      ".card",
      h("p.settings-figure", formatRate(currentRate)),
      h("p.muted", describeEstimate(session.gallery)),
    ),
    h(".card", createForm([choices, customField], "Save", saveRate)),
  ];
}

function describeEstimate({ people, estimated_false_name_rate: estimate }) {
  if (estimate === null) return "This is the target. This gallery has no estimate.";
  if (!people) return "This is the target. There is no estimate until somebody is enrolled.";
  const rate =
    estimate < 1 / MAX_DENOMINATOR
      ? `fewer than ${formatRate(1 / MAX_DENOMINATOR)}`
      : `about ${formatRate(1 / (1 / estimate).toPrecision(2))}`;
  return `This is the target. With ${formatCount(people, "person", "people")} enrolled, the estimate is ${rate}. It is a prediction, not a count of mistakes.`;
}
