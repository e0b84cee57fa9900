import { api, session } from "../../api.js";
import { createButton, createEmptyState } from "../../components.js";
import { h } from "../../dom.js";
import { formatDateTime, joinWithDots } from "../../format.js";
import { createBadge, createSectionHeading, createSettingsRow } from "./components.js";
import { SCOPES, createKey, isKeyInUse, revokeKey } from "./key-dialogs.js";

/** Return the list of API keys, with the controls that create and revoke them. */
export async function renderKeySection() {
  const keys = (await api.get("/v1/keys")).items;
  const isFirstKey = session.principal.actor === "localhost";
  const sortedKeys = keys.toSorted((left, right) => !!left.revoked - !!right.revoked);
  return [
    createSectionHeading(
      "API keys",
      "A key lets a person sign in, or a program use facecone.",
      createButton("New key", () => createKey(isFirstKey), "primary"),
    ),
    !keys.length &&
      createEmptyState(
        "No keys yet",
        isFirstKey
          ? "Without a key, facecone asks nobody to sign in, and answers only its own computer."
          : "You are signed in with the key in the server's configuration.",
      ),
    h(
      "ul.settings-list",
      sortedKeys.map((key) => createKeyRow(key, keys)),
    ),
  ];
}

const createKeyRow = (key, keys) =>
  createSettingsRow({
    title: key.name,
    badges: [
      isKeyInUse(key) && createBadge("Your key", "done"),
      key.revoked && createBadge("Revoked"),
    ],
    details: [
      joinWithDots(SCOPES[key.scope].label, key.gallery ? `only ${key.gallery}` : "all galleries"),
      joinWithDots(
        `Key ${key.id}`,
        `${key.revoked ? "revoked" : "created"} ${formatDateTime(key.revoked ?? key.created)}`,
      ),
    ],
    actions:
      !key.revoked &&
      createButton("Revoke", () => revokeKey(key, keys), "danger", {
        "aria-label": `Revoke ${key.name}`,
      }),
  });
