// All that the page knows. It is changed through `change`, after which the page is drawn.

/** @import { Overview, Task } from "./api.js" */

export const state = {
  /** @type {Overview | undefined} Nothing unless the server has just taken this device's token. */
  overview: undefined,
  /** When that came, by this device's clock. */
  receivedAt: 0,
  /** Why the last request failed; empty if it did not. */
  trouble: "",
  /** Whether the server has said that this device is not paired. */
  needsPairing: false,
  pairingError: "",
  /** The id of the session that a link or a start has led to. */
  linkedTo: "",
  /** @type {"card" | number | undefined} Where to scroll once the list is there: to that card, or a height. */
  scrollTo: undefined,
  /** The id of the session whose conversation is open. */
  reading: "",
  /** @type {Task[]} Those that this page has begun, until it has seen their verdicts. */
  begun: [],
  /** @type {string[]} Why actions could not be begun. */
  failures: [],
};

export const changes = new EventTarget();

/** @param {Partial<typeof state>} values */
export function change(values = {}) {
  Object.assign(state, values);
  changes.dispatchEvent(new Event("change"));
}

/** @param {string | undefined} id */
export function sessionWith(id) {
  const { sessions = [], closed = [] } = state.overview ?? {};
  return [...sessions, ...closed].find((session) => session.id === id);
}
