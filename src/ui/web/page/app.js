// Connects the browser's events with what they do.

import { act, dismissVerdict, startSession } from "./actions.js";
import { TOKEN_KEY, access, token } from "./api.js";
import { follow, forget, pairWith } from "./connection.js";
import { find } from "./dom.js";
import { draw } from "./page.js";
import { change, changes, state } from "./state.js";

/** Acts on `#pair=CODE` or `#session=ID`. */
function openAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [code, linkedTo] = [fragment.get("pair"), fragment.get("session")];
  if (code) return pairWith(code);
  history.replaceState(null, "", location.pathname);
  if (linkedTo) change({ linkedTo, scrollTo: "card", reading: "" });
  return follow();
}

/** @param {Event} event A tap or a key on a card or a verdict. */
function use({ target }) {
  if (!(target instanceof HTMLElement)) return;
  const id = target.closest("[data-id]")?.getAttribute("data-id");
  const { action, restore } = target.dataset;
  if (!id) return;
  if (action) act(id, /** @type {import("./api.js").Action} */ (action));
  if (restore) act(restore, "restore");
  if (target.matches(".task button")) dismissVerdict(id);
  if (target.closest(".answer")) change({ reading: id });
}

function showRevoked() {
  forget();
  change({ needsPairing: true, pairingError: "This device is no longer paired.", reading: "" });
}

changes.addEventListener("change", draw);
access.addEventListener("revoked", showRevoked);
// Another tab has paired this device, or has found it revoked.
addEventListener("storage", ({ key }) => key === TOKEN_KEY && (token() ? follow() : showRevoked()));
addEventListener("hashchange", openAddress);
addEventListener("online", follow);
// A hidden page keeps nothing, since it would not learn that it has been revoked.
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) return follow();
  state.scrollTo ??= scrollY;
  return forget();
});

document.addEventListener("click", use);
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target instanceof HTMLDivElement) use(event);
});
find("#reboot", HTMLElement).addEventListener("click", ({ target }) => {
  // A new request has the server check again.
  if (target instanceof Element && target.closest("summary")) setTimeout(follow);
});
find("#filter", HTMLElement).addEventListener("input", draw);
find("#new", HTMLElement).addEventListener("click", startSession);
find("#pairing", HTMLFormElement).addEventListener("submit", (event) => {
  event.preventDefault();
  const field = find("#code", HTMLInputElement);
  pairWith(field.value);
  field.value = "";
});

// Browsers have it only over HTTPS and on localhost. The page works without it.
navigator.serviceWorker?.register("worker.js").catch(console.warn);
openAddress();
