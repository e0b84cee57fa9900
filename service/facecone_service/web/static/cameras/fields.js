import { createField } from "../components.js";
import { h } from "../dom.js";

/** Return a labeled input that `hint` describes. `attributes` must include `name`. */
export function createHintedField(label, hint, attributes) {
  const id = `camera-${attributes.name}-hint`;
  const field = createField(label, { ...attributes, "aria-describedby": id });
  return h("div", field, h("p.muted.camera-hint", { id }, hint));
}

/** Return a labeled checkbox. */
export const createCheckbox = (label, name, checked) =>
  h("label.camera-checkbox", h("input", { type: "checkbox", name, checked }), label);

/** Return the entries of `values` that differ from those of `original`. */
export const selectChanges = (values, original) =>
  Object.fromEntries(
    Object.entries(values).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(original[name]),
    ),
  );
