// Keeps a tap from landing on something that it was not meant for.

/** Nothing is rearranged for this long after a touch. */
const HOLD_MS = 1200;
/** What has moved takes no tap for this long. */
export const SETTLE_MS = 600;

let heldUntil = 0;
/** @type {Map<string, {place: string, at: number}>} */
let places = new Map();

for (const type of ["pointerdown", "pointerup", "touchmove"]) {
  document.addEventListener(type, () => (heldUntil = Date.now() + HOLD_MS), { passive: true });
}

/** How much longer the cards have to hold still, in milliseconds. */
export function holdLeft() {
  return Math.max(0, heldUntil - Date.now());
}

/** Marks the cards and verdicts whose buttons have just moved or changed. Returns whether any have. */
export function markMoved() {
  const before = places;
  places = new Map();
  for (const holder of document.querySelectorAll("[data-id]")) {
    const offset = holder.closest("main") ? scrollY : 0;
    const buttons = [...holder.querySelectorAll("button")];
    const place = buttons.map((button) => `${button.textContent} ${Math.round(button.getBoundingClientRect().top + offset)}`).join();
    const id = holder.getAttribute("data-id") ?? "";
    const known = before.get(id);
    const at = known?.place === place ? known.at : Date.now();
    places.set(id, { place, at });
    holder.classList.toggle("moved", Date.now() - at < SETTLE_MS);
  }
  return document.querySelector(".moved") !== null;
}
