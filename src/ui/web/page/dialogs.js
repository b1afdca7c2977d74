// The question before an action that ends something, and the list of repositories.

import * as api from "./api.js";
import { verb } from "./card.js";
import { element, find, matches, withCode } from "./dom.js";
import { state } from "./state.js";
import { SETTLE_MS } from "./still.js";

for (const dialog of document.querySelectorAll("dialog")) {
  // Its content fills it, so only a tap on the backdrop reaches the dialog itself.
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
}

/**
 * Opens a dialog, and gives the value that it is closed with.
 * @param {HTMLDialogElement} dialog
 * @returns {Promise<string>}
 */
function open(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true });
  });
}

/**
 * Returns whether the user has said yes.
 * @param {api.Action} action
 * @param {string} name
 * @param {api.Question} question
 */
export async function ask(action, name, question) {
  const yes = find("#confirm-yes", HTMLButtonElement);
  find("#confirm-title", HTMLElement).textContent = `${verb(action)} ${name}?`;
  find("#confirm-text", HTMLElement).textContent = question.text;
  find("#confirm-dialog", HTMLElement).textContent = question.dialog;
  // The second half of a double tap must not answer it.
  Object.assign(yes, { textContent: verb(action), disabled: true });
  setTimeout(() => (yes.disabled = false), SETTLE_MS);
  return (await open(find("#confirm", HTMLDialogElement))) === "yes";
}

export function clearDialogs() {
  for (const id of ["#confirm", "#picker"]) find(id, HTMLDialogElement).close();
  for (const holder of document.querySelectorAll("#confirm :is(h2, p, pre), #repositories")) holder.replaceChildren();
}

/** Gives the repository that the user picks, if any. */
export async function pickRepository() {
  const { repositories } = await api.repositories();
  if (!state.overview) return undefined;
  const dialog = find("#picker", HTMLDialogElement);
  const filter = find("#repository-filter", HTMLInputElement);

  const row = (/** @type {api.Repository} */ { id, name, directory, untrusted }) => {
    const button = element("button", "", element("strong", "", name), element("span", "", directory));
    const where = state.overview?.may_trust ? "you will be asked" : "that has to be answered on the server";
    if (untrusted) button.append(element("span", "warn", `Not trusted yet: ${where}`));
    button.addEventListener("click", () => dialog.close(id));
    return button;
  };
  const draw = () => {
    const rows = repositories.filter(({ directory }) => matches(filter.value, [directory])).map(row);
    const none = repositories.length
      ? "No repository matches."
      : "No git repository was found. Set `roots` in okaeri's config.";
    const list = find("#repositories", HTMLElement);
    list.replaceChildren(...(rows.length ? rows : [element("p", "empty", ...withCode(none))]));
  };
  filter.value = "";
  filter.oninput = draw;
  draw();
  const picked = await open(dialog);
  return repositories.find(({ id }) => id === picked);
}
