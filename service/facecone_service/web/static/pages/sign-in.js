import { api, session } from "../api.js";
import { createField, createForm } from "../components.js";
import { h } from "../dom.js";
import { refreshPage } from "../navigation.js";

/** Return the form that exchanges an API key for a session cookie. */
export function renderSignInPage() {
  const onSubmit = async ({ key }) => {
    await signIn(key.trim());
    refreshPage();
  };
  const keyField = createField("API key", { name: "key", type: "password", required: true });
  return h(
    ".card.sign-in.stack",
    h("h1", "Sign in"),
    h(
      "p.muted",
      "Use FACECONE_API_KEY, or a key made with ",
      h("code", "facecone keys create"),
      ".",
    ),
    createForm(keyField, "Sign in", onSubmit),
    h("p.alert", { role: "alert" }),
  );
}

/** Exchange `apiKey` for a session cookie. */
export async function signIn(apiKey) {
  session.principal = await api.post("/v1/session", null, { apiKey });
  localStorage.signedIn = "yes";
}

/** End the session on the server and in the browser. */
export async function signOut() {
  await api.delete("/v1/session");
  clearSession();
}

/** Discard the browser's session state and render the current page again. */
export function clearSession() {
  if (!session.principal && !localStorage.signedIn) return;
  session.principal = null;
  localStorage.removeItem("signedIn");
  refreshPage();
}
