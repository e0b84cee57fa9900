// The elements that the sections of the settings page share.

import { h } from "../../dom.js";

/** Return a section's heading, with its description and action controls. */
export const createSectionHeading = (title, description, ...actions) =>
  h(
    ".settings-heading",
    h(".heading", h("h2", title), h(".actions", actions)),
    h("p.muted", description),
  );

/** Return a list item. `badges` follow `title`, and each truthy one of `details` is a line. */
export const createSettingsRow = ({ title, badges, details, actions }) =>
  h(
    "li.settings-row",
    h(
      ".settings-row-text",
      h(".actions", h("strong", title), badges),
      details.map((line) => (line instanceof Node ? line : line && h("p.muted", line))),
    ),
    h(".actions", actions),
  );

/** Return a badge. `variant` is "plain", "done" or "failed". */
export const createBadge = (text, variant = "plain") => h(`span.badge.${variant}`, text);

/** Return a radio button or checkbox with a label and a hint; `attributes` apply to the input. */
export const createChoice = (label, hint, attributes) =>
  h(
    "label.settings-choice",
    h("input", attributes),
    h("span", label, hint && h("small.muted", hint)),
  );

/** Return the radio button `value` of the group `name`. */
export const createRadioButton = (name, value, label, hint, checked) =>
  createChoice(label, hint, { type: "radio", name, value, checked });

/** Return a labeled drop-down list of `[value, label]` options. */
export const createSelectField = (label, name, options) =>
  h(
    "label.field",
    h("span", label),
    h(
      "select",
      { name },
      options.map(([value, text]) => h("option", { value }, text)),
    ),
  );
