// Pairing, and following the server.

import * as api from "./api.js";
import { change, state } from "./state.js";
import { noteVerdicts } from "./tasks.js";

const RETRY_MS = 2000;

/** Aborting it ends the loop that follows the server. */
let following = new AbortController();
/** A pairing code that the server has not judged yet. */
let code = "";

/** Drops all that the server has said. */
export function forget() {
  following.abort();
  change({ overview: undefined, begun: [], failures: [], trouble: "" });
}

/** @param {string} text A code, or a whole pairing link. */
export function pairWith(text) {
  code = text.replace(/^.*#pair=/, "");
  return follow();
}

/** Keeps the page up to date while it is visible, starting afresh at each call. */
export async function follow() {
  following.abort();
  const { signal } = (following = new AbortController());
  if (state.overview) change({ overview: { ...state.overview, reboot: null } });
  let version;
  while (!signal.aborted && !document.hidden) {
    try {
      if (!version && !(await getToken())) return;
      const overview = await api.overview(version, signal);
      if (signal.aborted) return;
      version = overview.version;
      change({ ...noteVerdicts(overview), overview, receivedAt: Date.now(), trouble: "" });
    } catch (error) {
      if (signal.aborted) return;
      version = undefined;
      change({ trouble: api.explain(error) });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/** Returns whether this device has a token. It throws if okaeri cannot be reached. */
async function getToken() {
  const refusal = (/** @type {unknown} */ error) => {
    if (error instanceof api.Refusal) return api.explain(error);
    throw error;
  };
  if (code) {
    const pairingError = await api.pair(code).then(() => "", refusal);
    code = "";
    // Until now it stayed in the address, so that a reload would try it again.
    history.replaceState(null, "", location.pathname);
    change({ pairingError });
  }
  await api.recall().catch(refusal);
  change({ needsPairing: !api.token(), trouble: api.token() ? state.trouble : "" });
  return !state.needsPairing;
}
