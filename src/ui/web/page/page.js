// Draws the page from its state.

import { card } from "./card.js";
import { clearDialogs } from "./dialogs.js";
import { capitalize, element, find, matches, update, withCode } from "./dom.js";
import { showLastBoot, showReboot } from "./machine.js";
import { showReader } from "./reader.js";
import { sessionWith, state } from "./state.js";
import { SETTLE_MS, holdLeft, markMoved } from "./still.js";
import { showTasks } from "./tasks.js";

/** @import { Overview, Session } from "./api.js" */

const GROUPS = ["needs_you", "working", "idle", "parked"];
/** With more sessions than this, there are a filter and a shortcut to each group. */
const FEW = 8;
/** How often ages are drawn anew. */
const TICK_MS = 1000;

const main = find("main", HTMLElement);
const filter = find("#filter", HTMLInputElement);
const closedList = find("#closed", HTMLDetailsElement);

let timer = 0;
/** What the lists were last drawn from. */
let drawn = /** @type {unknown[]} */ ([]);

export function draw() {
  const { overview, trouble, needsPairing, pairingError, receivedAt, linkedTo } = state;
  const [banner, newButton] = [find("#offline", HTMLElement), find("#new", HTMLButtonElement)];
  banner.hidden = !trouble;
  update(banner, trouble ? [element("span", "", ...withCode(`${trouble} Trying again…`))] : []);
  document.body.classList.toggle("offline", trouble !== "");
  find("#pairing", HTMLElement).hidden = !needsPairing;
  find("#pairing-error", HTMLElement).replaceChildren(...(pairingError ? withCode(pairingError) : []));
  main.hidden = newButton.hidden = !overview;
  newButton.disabled = trouble !== "";
  find("#host", HTMLElement).textContent = overview?.host ?? "";
  showReader();
  showTasks();
  clearTimeout(timer);
  if (!overview) return clear();

  const needingYou = overview.sessions.filter(({ group }) => group === "needs_you").length;
  document.title = `${needingYou ? `(${needingYou}) ` : ""}okaeri · ${overview.host}`;
  showReboot(overview.reboot, (overview.reboot_age_ms ?? 0) + Date.now() - receivedAt, trouble !== "");
  if (state.scrollTo === "card" && sessionWith(linkedTo)) filter.value = "";
  const sources = [overview, trouble, linkedTo, filter.value];
  const isHeld = holdLeft() > 0 && drawn[1] === trouble && drawn[3] === filter.value;
  if (!isHeld) {
    if (sources.some((source, index) => source !== drawn[index])) drawLists(overview);
    drawn = sources;
    scroll();
  }
  timer = setTimeout(draw, Math.min(markMoved() ? SETTLE_MS : TICK_MS, holdLeft() || TICK_MS));
}

/** Leaves nothing of the sessions in the page. */
function clear() {
  document.title = "okaeri";
  drawn = [];
  for (const holder of main.querySelectorAll(".cards, #machine details, #warnings, nav")) holder.replaceChildren();
  clearDialogs();
}

/** @param {Overview} overview */
function drawLists(overview) {
  const { sessions, closed, warnings } = overview;
  showLastBoot(overview);
  update(find("#warnings", HTMLElement), warnings.map((text) => element("p", "", ...withCode(capitalize(text)))));

  find("#finder", HTMLElement).hidden = sessions.length + closed.length <= FEW && filter.value === "";
  const isWanted = (/** @type {Session} */ { label, directory, title, status }) =>
    matches(filter.value, [label, directory, title, status]);
  const [wanted, wantedClosed] = [sessions.filter(isWanted), closed.filter(isWanted)];
  for (const id of GROUPS) drawGroup(id, wanted.filter(({ group }) => group === id), overview);
  update(find("nav", HTMLElement), [...main.querySelectorAll("section:not([hidden]) > h2")].map(shortcut));
  drawGroup("closed", wantedClosed, overview);
  if (filter.value !== "" && drawn[3] !== filter.value) closedList.open = true;

  const empty = find("#empty", HTMLElement);
  empty.hidden = wanted.length + warnings.length + (filter.value ? wantedClosed.length : 0) > 0;
  const none = closed.length ? "No session is open." : "No sessions yet. Start one above.";
  empty.textContent = filter.value ? "No session matches." : none;
}

/**
 * @param {string} id
 * @param {Session[]} sessions
 * @param {Overview} overview
 */
function drawGroup(id, sessions, overview) {
  find(`#${id}`, HTMLElement).hidden = sessions.length === 0;
  find(`#${id} h2 span`, HTMLElement).textContent = String(sessions.length);
  update(find(`#${id} .cards`, HTMLElement), sessions.map((session) => card(session, overview)));
}

/** @param {Element} heading */
function shortcut(heading) {
  const button = element("button", "", heading.textContent ?? "");
  button.addEventListener("click", () => heading.scrollIntoView());
  return button;
}

function scroll() {
  if (typeof state.scrollTo === "number") {
    scrollTo(0, state.scrollTo);
  } else if (state.scrollTo) {
    // A session that has just been started may not be listed yet.
    const linked = main.querySelector(".linked-to");
    if (!linked) return;
    closedList.open ||= closedList.contains(linked);
    linked.scrollIntoView({ block: "center" });
  }
  state.scrollTo = undefined;
}
