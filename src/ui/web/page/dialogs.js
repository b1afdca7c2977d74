// The question before an action that ends something, and the list of repositories.

import * as api from "./api.js";
import { element, find, matches, withCode } from "./dom.js";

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
 * @param {string} verb
 * @param {string} name
 * @param {string} warning
 */
export async function confirmAction(verb, name, warning) {
  find("#confirm-title", HTMLElement).textContent = `${verb} ${name}?`;
  find("#confirm-text", HTMLElement).textContent = warning;
  find("#confirm-yes", HTMLElement).textContent = verb;
  return (await open(find("#confirm", HTMLDialogElement))) === "yes";
}

/** Gives the repository that the user picks, if any. */
export async function pickRepository() {
  const { repositories } = await api.repositories();
  const dialog = find("#picker", HTMLDialogElement);
  const filter = find("#repository-filter", HTMLInputElement);

  const row = (/** @type {api.Repository} */ { id, name, directory }) => {
    const button = element("button", "", element("strong", "", name), element("span", "", directory));
    button.addEventListener("click", () => dialog.close(id));
    return button;
  };
  const draw = () => {
    const rows = repositories.filter(({ directory }) => matches(filter.value, [directory])).map(row);
    const none = repositories.length
      ? "No repository matches."
      : "No repository was found. Set `roots` in okaeri's config.";
    const list = find("#repositories", HTMLElement);
    list.replaceChildren(...(rows.length ? rows : [element("p", "empty", ...withCode(none))]));
  };
  filter.value = "";
  filter.oninput = draw;
  draw();
  const picked = await open(dialog);
  return repositories.find(({ id }) => id === picked);
}
