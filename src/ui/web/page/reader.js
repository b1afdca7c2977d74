// A session's conversation, whole, on a screen of its own.

import * as api from "./api.js";
import { element, find, update } from "./dom.js";
import { markdown } from "./markdown.js";
import { change, sessionWith, state } from "./state.js";

const MORE_TURNS = 5;

const dialog = find("#reader", HTMLDialogElement);
const plain = find("#plain", HTMLElement);
const earlier = find("#earlier", HTMLElement);
const list = find("#turns", HTMLElement);

let count = 1;
/** Stands for what was last asked for, so that a turn is read again only when it has changed. */
let wanted = "";

export function showReader() {
  const session = sessionWith(state.reading);
  if (!session) {
    dialog.close();
    [count, wanted, earlier.hidden] = [1, "", true];
    find("#reader-title", HTMLElement).replaceChildren();
    list.replaceChildren();
    return;
  }
  find("#reader-title", HTMLElement).textContent = session.label;
  if (!dialog.open) dialog.showModal();
  const now = JSON.stringify([session.id, session.since, session.answer, count, plain.ariaPressed]);
  if (now !== wanted) load(session.id, (wanted = now));
}

/**
 * @param {string} id
 * @param {string} request
 */
async function load(id, request) {
  // One more than is shown tells whether there are earlier ones.
  const turns = await api.turns(id, count + 1).then(({ turns }) => turns, api.explain);
  if (request !== wanted) return;
  if (typeof turns === "string") return update(list, [element("p", "empty", turns)]);
  earlier.hidden = turns.length <= count;
  update(list, turns.length ? turns.slice(-count).map(turn) : [element("p", "empty", "No turn can be read.")]);
}

/** @param {api.Turn} turn */
function turn({ prompt, answer, parts }) {
  const said = parts && plain.ariaPressed !== "true" ? markdown(parts) : element("p", "plain", answer ?? "No answer.");
  return element("section", "", ...(prompt ? [element("p", "prompt", prompt)] : []), said);
}

earlier.addEventListener("click", () => {
  count += MORE_TURNS;
  showReader();
});
plain.addEventListener("click", () => {
  plain.ariaPressed = String(plain.ariaPressed !== "true");
  showReader();
});
// While the page is hidden it has no sessions, and it opens the same one again afterwards.
dialog.addEventListener("close", () => state.overview && !dialog.open && change({ reading: "" }));
