// The REST API client. A path without a leading slash is relative to the selected gallery.

import { isOfflineResponse, waitUntilOnline } from "./connection.js";
import { formatErrorMessage } from "./error-messages.js";

const SCOPES = ["identify", "enroll", "admin"];

/** The authenticated principal and the selected gallery; each is null until it is loaded. */
export const session = { principal: null, gallery: null };

/** Return whether the principal's scope includes `scope`. */
export const hasScope = (scope) => SCOPES.indexOf(session.principal.scope) >= SCOPES.indexOf(scope);

/** Return whether the selected gallery has a face model, unlike a gallery of vectors alone. */
export const hasModel = () => !session.gallery?.model.startsWith("vectors:");

/**
 * Return the URL of `path`. A `query` parameter that is null or empty is omitted, and an array is
 * repeated for each element.
 */
export function buildUrl(path, query = {}, galleryName = session.gallery?.name) {
  const absolutePath = path.startsWith("/") ? path : `/v1/galleries/${galleryName}/${path}`;
  const parameters = Object.entries(query)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null && value !== "");
  return parameters.length ? `${absolutePath}?${new URLSearchParams(parameters)}` : absolutePath;
}

/**
 * A failed request. `cause` is the problem details, if any, and `status` is 0 for a network error.
 * `isTransient` is true if the same request may succeed later.
 */
class RequestError extends Error {
  constructor(status, problem) {
    const isOffline = isOfflineResponse(status, problem);
    super(formatErrorMessage({ status, problem, isOffline }), { cause: problem });
    this.status = status;
    this.isOffline = isOffline;
    this.isTransient = isOffline || status === 429 || status >= 500;
  }
}

// Uses XMLHttpRequest because fetch cannot report upload progress.
function sendRequest(galleryName, method, path, body, { query, apiKey, onProgress, signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const isJson = body && !(body instanceof FormData);
    request.open(method, buildUrl(path, query, galleryName));
    request.responseType = "json";
    if (apiKey) request.setRequestHeader("Authorization", `Bearer ${apiKey}`);
    if (isJson) request.setRequestHeader("Content-Type", "application/json");
    if (onProgress) request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    signal?.addEventListener("abort", () => request.abort());
    request.onabort = () => reject(signal?.reason ?? new DOMException("Canceled", "AbortError"));
    request.onload = request.onerror = () => {
      const { status, response } = request;
      const entryId = request.getResponseHeader("Facecone-History-Id");
      if (entryId) dispatchEvent(new CustomEvent("undoable", { detail: { galleryName, entryId } }));
      if (status && status < 400) return resolve(response);
      if (status === 401 && !apiKey) dispatchEvent(new Event("signedout"));
      const error = new RequestError(status, response);
      if (error.isOffline) waitUntilOnline();
      reject(error);
    };
    request.send(isJson ? JSON.stringify(body) : body);
  });
}

function createClient(getGalleryName) {
  const send = (...parameters) => sendRequest(getGalleryName(), ...parameters);
  return {
    get: (path, query, options) => send("GET", path, null, { query, ...options }),
    post: (path, body, options) => send("POST", path, body, options),
    put: (path, body, options) => send("PUT", path, body, options),
    patch: (path, body, options) => send("PATCH", path, body, options),
    delete: (path, query) => send("DELETE", path, null, { query }),
  };
}

/**
 * One function per HTTP method, for the selected gallery. Each resolves to the response's JSON
 * body, or rejects with a RequestError. The `options` are `query`, `apiKey`, `signal` and
 * `onProgress(fraction)`.
 */
export const api = createClient(() => session.gallery?.name);

/** Return a client like `api` that keeps `galleryName` after another gallery is selected. */
export const createGalleryClient = (galleryName = session.gallery.name) => ({
  ...createClient(() => galleryName),
  galleryName,
});

/** Return a multipart body; a field whose value is an array is repeated for each element. */
export function buildFormData(fields) {
  const formData = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) formData.append(name, value);
  }
  return formData;
}
