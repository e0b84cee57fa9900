// The offline notice, which lasts from a failed request until the service responds again.

import { h, setChildren } from "./dom.js";

const PROBE_INTERVAL_MS = 1000;
const PROBE_TIMEOUT_MS = 5000;
const GATEWAY_ERROR_STATUSES = [502, 503, 504];
const container = document.getElementById("connection");
let reconnection = null;

/**
 * Return whether a response means that the service is offline. `status` is 0 for a network error.
 * A `problem` body comes from a running service, which is offline only if its store is.
 */
export const isOfflineResponse = (status, problem) =>
  problem?.code
    ? problem.code === "store_unavailable"
    : status === 0 || GATEWAY_ERROR_STATUSES.includes(status);

/** Show the offline notice until the service responds, and resolve then. */
export function waitUntilOnline() {
  reconnection ??= probeUntilOnline();
  return reconnection;
}

async function probeUntilOnline() {
  setChildren(container, h("p.offline-notice", "facecone cannot be reached. Reconnecting…"));
  do await new Promise((resolve) => setTimeout(resolve, PROBE_INTERVAL_MS));
  while (await isOffline());
  setChildren(container);
  reconnection = null;
}

async function isOffline() {
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  const response = await fetch("/readyz", { cache: "no-store", signal }).catch(() => null);
  return isOfflineResponse(response?.status ?? 0, await response?.json().catch(() => null));
}
