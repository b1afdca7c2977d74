// The progress and verdicts of actions, at the bottom of the screen.

import { capitalize, element, find, update, withCode } from "./dom.js";
import { sessionWith, state } from "./state.js";

/** @import { Overview, Task } from "./api.js" */

/** A success goes away by itself; any other verdict stays until it is dismissed. */
const SUCCESS_SHOWN_MS = 8000;

const tray = find("#tasks", HTMLElement);
// The page grows by the tray's height, so that the last cards can be scrolled out from under it.
new ResizeObserver(() => document.body.style.setProperty("--tray-height", `${tray.offsetHeight}px`)).observe(tray);

/**
 * What a new overview means for the tasks that this page has begun.
 * @param {Overview} overview
 * @returns {Partial<typeof state>}
 */
export function noteVerdicts({ tasks }) {
  const isBegun = (/** @type {Task} */ task) => state.begun.some(({ id }) => id === task.id);
  const isIn = (/** @type {Task[]} */ list, /** @type {Task} */ task) => list.some(({ id }) => id === task.id);
  const finished = tasks.filter((task) => task.verdict && isBegun(task));
  // A server that has been restarted knows none of them.
  const lost = state.begun.filter((task) => isIn(state.overview?.tasks ?? [], task) && !isIn(tasks, task));
  const started = finished.find(({ doing }) => doing === "starting")?.verdict?.live_session;
  return {
    begun: state.begun.filter((task) => !isIn([...finished, ...lost], task)),
    failures: [...state.failures, ...lost.map(({ doing, name }) => `The server has no verdict on ${doing} ${name}; see its card.`)],
    ...(started ? { linkedTo: started, scrollTo: "card" } : {}),
  };
}

export function showTasks() {
  const { overview, receivedAt, failures } = state;
  const now = Date.parse(overview?.now ?? "") + Date.now() - receivedAt;
  const isShown = (/** @type {Task} */ { verdict, finished }) =>
    verdict?.tone !== "good" || now - Date.parse(finished ?? "") < SUCCESS_SHOWN_MS;
  const tasks = overview?.tasks.filter(isShown) ?? [];
  update(tray, [...tasks.map(row), ...failures.map((text) => verdictRow(text, "bad", text))]);
}

/** @param {Task} task */
function row({ id, target, doing, name, verdict }) {
  if (!verdict) {
    return element("div", "task busy", element("span", "spinner"), element("p", "", `${capitalize(doing)} ${name}…`));
  }
  const made = verdictRow(id, verdict.tone, verdict.text);
  if (doing === "stopping" && sessionWith(target)?.status === "closed") {
    const undo = element("button", "undo", "Undo");
    undo.dataset.restore = target;
    made.lastChild?.before(undo);
  }
  return made;
}

/**
 * @param {string} id
 * @param {string} tone
 * @param {string} text
 */
function verdictRow(id, tone, text) {
  const made = element("div", `task ${tone}`, element("span", "dot"), element("p", "", ...withCode(text)), element("button", "ok", "OK"));
  made.dataset.id = id;
  return made;
}
