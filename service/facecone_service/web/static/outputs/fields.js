import { h } from "../dom.js";

/** Return a radio button with a label and an optional hint; `attributes` apply to the input. */
export const createRadioOption = (label, hint, attributes) =>
  h(
    "label.option",
    h("input", { type: "radio", required: true, ...attributes }),
    h("span", label, hint && h("small.muted", hint)),
  );

/** Return a fieldset of `[value, label, hint]` radio buttons, of which the first is checked. */
export const createRadioGroup = (legend, name, options) =>
  h(
    "fieldset.radio-group",
    h("legend", legend),
    options.map(([value, label, hint], index) =>
      createRadioOption(label, hint, { name, value, checked: index === 0 }),
    ),
  );
