// The progress and verdicts of actions, at the bottom of the screen.

import { capitalize, element, find, update, withCode } from "./dom.js";

/** @import { Task, Tone } from "./api.js" */

/** A success goes away by itself; any other verdict stays until it is dismissed. */
const SUCCESS_SHOWN_MS = 8000;
/** @type {Tone} */
const BAD = "bad";

const tray = find("#tasks", HTMLElement);
/** @type {Map<string, Task>} */
const shown = new Map();
/** @type {Task[]} */
let listed = [];
/** The tasks that the server has listed, and so would list still unless it has forgotten them. */
const everListed = new Set();
let failures = 0;

/**
 * Shows a task that this page has begun, even if it is over already.
 * @param {Task} task
 */
export function followTask(task) {
  if (!shown.has(task.id)) shown.set(task.id, task);
  showTasks(listed);
}

/**
 * Shows that an action could not be begun.
 * @param {string} text
 */
export function showFailure(text) {
  const id = `failure-${failures++}`;
  shown.set(id, { id, target: "", doing: "", name: "", verdict: { tone: BAD, text } });
  draw();
}

/** @param {Task[]} tasks All that the server knows. */
export function showTasks(tasks) {
  listed = tasks;
  for (const task of tasks) {
    everListed.add(task.id);
    if (!task.verdict) shown.set(task.id, task);
  }
  for (const [id, task] of shown) {
    if (task.verdict || !everListed.has(id)) continue;
    const text = `The server has no verdict on ${task.doing} ${task.name}; see its card.`;
    const lost = { ...task, verdict: { tone: BAD, text } };
    const latest = tasks.find((other) => other.id === id) ?? lost;
    shown.set(id, latest);
    if (latest.verdict?.tone === "good") setTimeout(() => dismiss(id), SUCCESS_SHOWN_MS);
  }
  draw();
}

/** @param {string} id */
function dismiss(id) {
  shown.delete(id);
  draw();
}

function draw() {
  update(tray, [...shown.values()].map(row));
}

/** @param {Task} task */
function row({ id, doing, name, verdict }) {
  if (!verdict) {
    const text = element("p", "", `${capitalize(doing)} ${name}…`);
    return element("div", "task busy", element("span", "spinner"), text);
  }
  const button = element("button", "", "OK");
  button.value = id;
  button.addEventListener("click", () => dismiss(id));
  const text = element("p", "", ...withCode(verdict.text));
  return element("div", `task ${verdict.tone}`, element("span", "dot"), text, button);
}
