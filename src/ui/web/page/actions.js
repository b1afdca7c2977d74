// What the buttons do.

import * as api from "./api.js";
import { ask, pickRepository } from "./dialogs.js";
import { change, sessionWith, state } from "./state.js";

/** @type {Set<string>} The sessions with a request or a question open, which take no second tap. */
const pending = new Set();

/**
 * @param {string} key
 * @param {() => Promise<api.Task | undefined>} begin
 * @param {string} what The start of a failure's message.
 */
async function run(key, begin, what) {
  if (pending.has(key) || state.begun.some(({ target }) => target === key)) return;
  pending.add(key);
  try {
    const task = await begin();
    if (task) change({ begun: [...state.begun, task] });
  } catch (error) {
    if (state.overview) change({ failures: [...state.failures, `${what}: ${api.explain(error)}`] });
  } finally {
    pending.delete(key);
  }
}

/**
 * The server answers with a question for as long as the action would lose something that the user
 * has not agreed to.
 * @param {string} id
 * @param {api.Action} action
 */
export function act(id, action) {
  const label = sessionWith(id)?.label ?? id;
  const begin = async () => {
    let answer = await api.act(id, action, "");
    while ("question" in answer) {
      if (!(await ask(action, label, answer.question))) return undefined;
      answer = await api.act(id, action, answer.question.key);
    }
    return answer;
  };
  return run(id, begin, label);
}

export function startSession() {
  const begin = async () => {
    const repository = await pickRepository();
    return repository && api.start(repository);
  };
  return run("new", begin, "New session");
}

/** @param {string} id A task's id, or the text of a failure. */
export function dismissVerdict(id) {
  if (state.failures.includes(id)) change({ failures: state.failures.filter((text) => text !== id) });
  // If this fails, the verdict stays, and the page says that the server cannot be reached.
  else api.dismissVerdict(id).catch(() => {});
}
