import { waitUntilOnline } from "./connection.js";

/**
 * Call `callback` now and after each interval, until `signal` aborts or it returns false.
 * A transient request error is retried, once the service is online. Any other error rejects.
 */
export async function poll(signal, intervalMs, callback) {
  while (!signal.aborted) {
    try {
      if ((await callback()) === false) return;
    } catch (error) {
      if (signal.aborted) return;
      if (!error.isTransient) throw error;
      if (error.isOffline) await waitUntilOnline();
    }
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
  }
}
