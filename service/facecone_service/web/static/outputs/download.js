import { buildUrl } from "../api.js";
import { isOfflineResponse } from "../connection.js";
import { h } from "../dom.js";
import { formatErrorMessage } from "../error-messages.js";

const OBJECT_URL_LIFETIME_MS = 60_000;

/**
 * Save the attachment at `path`, and return its `filename` and the server's `warning`, if any.
 * Unlike a link, this rejects if the request fails, and never shows the response as a page.
 */
export async function downloadFile(path, query) {
  const response = await fetch(buildUrl(path, query)).catch(() => Response.error());
  const { status, headers } = response;
  if (!response.ok) {
    const problem = await response.json().catch(() => null);
    const isOffline = isOfflineResponse(status, problem);
    if (status === 401) dispatchEvent(new Event("signedout"));
    throw new Error(formatErrorMessage({ status, problem, isOffline }), { cause: problem });
  }
  const [, filename] = headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
  return { filename, warning: headers.get("Facecone-Warning") };
}
