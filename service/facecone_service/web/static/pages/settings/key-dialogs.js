// Creates and revokes API keys, without ever leaving the user unable to sign in as an admin.

import { api, session } from "../../api.js";
import { createField } from "../../components.js";
import { confirmDeletion, showFormDialog } from "../../dialogs.js";
import { h } from "../../dom.js";
import { refreshPage } from "../../navigation.js";
import { clearSession, signIn } from "../sign-in.js";
import { createRadioButton, createSelectField } from "./components.js";
import { addPendingSecret } from "./secrets.js";

export const SCOPES = {
  identify: { label: "Identify", hint: "Identifies faces, and sees only its own scans." },
  enroll: { label: "Enroll", hint: "Also adds and names people, and sees all scans and events." },
  admin: { label: "Admin", hint: "Also erases and exports, and changes these settings." },
};

export const isKeyInUse = (key) => key.id === String(session.principal.key_id);

/** Ask for a key's name and permissions, and create it. The first key enables authentication. */
export async function createKey(isFirstKey) {
  const fields = [
    isFirstKey &&
      h(
        "p.notice",
        "The first key turns sign-in on, for good: from then on, every browser and program needs a key. You stay signed in with this one.",
      ),
    createField("Name", { name: "name", required: true }),
    isFirstKey
      ? h(
          "p.muted",
          "It is an admin key for all galleries, so that you are not locked out. You can make limited keys next.",
        )
      : await createPermissionFields(),
  ];
  const onSubmit = ({ name, scope = "admin", gallery }) =>
    issueKey({ name, scope, gallery: gallery || null }, isFirstKey);
  const label = isFirstKey ? "Create and turn on sign-in" : "Create";
  if (await showFormDialog("New key", fields, label, onSubmit)) refreshPage();
}

async function createPermissionFields() {
  const galleryOptions = (await api.get("/v1/galleries")).items.map(({ name }) => [name, name]);
  if (!session.principal.gallery) galleryOptions.unshift(["", "All galleries"]);
  const choices = Object.entries(SCOPES).map(([value, { label, hint }]) =>
    createRadioButton("scope", value, label, hint, value === "identify"),
  );
  return [
    h("fieldset", h("legend", "What it may do"), choices),
    createSelectField("Where it works", "gallery", galleryOptions),
  ];
}

async function issueKey(newKey, shouldSignIn) {
  const { name, secret } = await api.post("/v1/keys", newKey);
  if (shouldSignIn) {
    await signIn(secret).catch((error) => {
      throw new Error(`${error.message} Save your new key, and sign in with it: ${secret}`);
    });
  }
  const hint = shouldSignIn ? "You need it to sign in again, once this browser closes." : "";
  addPendingSecret(`New key for ${name}`, hint, secret);
}

/** Revoke `key` after a confirmation. `keys` are all the keys that the principal can list. */
export async function revokeKey(key, keys) {
  if (isKeyInUse(key)) return revokeKeyInUse(key, keys);
  const message = "Every browser and program that uses it loses access at once. This is permanent.";
  const onConfirm = () => api.delete(`/v1/keys/${key.id}`);
  if (await confirmDeletion(`Revoke ${key.name}?`, message, "Revoke", onConfirm)) refreshPage();
}

// Only the key in use can be the last admin credential: otherwise the principal is another one.
async function revokeKeyInUse(key, keys) {
  const { id, name, scope, gallery } = key;
  const hasEquivalentKey = keys.some(
    (other) =>
      other.id !== id && !other.revoked && other.scope === scope && other.gallery === gallery,
  );
  const fields = [
    h("p", "You are signed in with this key. Everything else that uses it loses access at once."),
    hasEquivalentKey
      ? h(
          "fieldset",
          h("legend", "Afterwards"),
          createRadioButton("outcome", "replace", "Stay signed in", "A new key replaces it.", true),
          createRadioButton("outcome", "sign-out", "Sign out", "You need another key to sign in."),
        )
      : h(
          "p.notice",
          "It is the last admin key, so a new one replaces it, and you stay signed in with that.",
        ),
  ];
  const onSubmit = async ({ outcome = "replace" }) => {
    // After a failed revocation, the replacement exists already.
    if (outcome === "replace" && isKeyInUse(key)) await issueKey({ name, scope, gallery }, true);
    await api.delete(`/v1/keys/${id}`);
    return outcome;
  };
  const outcome = await showFormDialog(`Revoke ${name}?`, fields, "Revoke", onSubmit, "danger");
  if (outcome === "sign-out") clearSession();
  else if (!isKeyInUse(key)) refreshPage();
}
