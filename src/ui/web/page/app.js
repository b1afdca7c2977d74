// The page's state: pairing, following the server, and what a tap does.

import * as api from "./api.js";
import { card } from "./card.js";
import { confirmAction, pickRepository } from "./dialogs.js";
import { capitalize, element, find, matches, update, withCode } from "./dom.js";
import { showLastBoot, showReboot } from "./machine.js";
import { followTask, showFailure, showTasks } from "./tasks.js";

const GROUPS = ["needs_you", "working", "idle", "parked"];
const RETRY_MS = 2000;
/** With more sessions than this, there are a filter and a shortcut to each group. */
const FEW = 8;

const main = find("main", HTMLElement);
const filter = find("#filter", HTMLInputElement);
const newButton = find("#new", HTMLButtonElement);
const pairing = find("#pairing", HTMLFormElement);
const pairingError = find("#pairing-error", HTMLElement);

/** @type {api.Overview | undefined} */
let overview;
/** Why the last request failed; empty if it did not. */
let trouble = "";
/** The id of the session that a notification linked to. */
let linkedTo = "";
let scrollPending = false;
/** @type {Set<string>} */
const expanded = new Set();
/** The request that waits for a change. Replacing it ends the loop that made it. */
let waiting = new AbortController();

function draw() {
  const offline = trouble !== "";
  const banner = find("#offline", HTMLElement);
  banner.hidden = !offline;
  banner.replaceChildren(...withCode(`${trouble} Trying again…`));
  document.body.classList.toggle("offline", offline);
  pairing.hidden = api.token() !== null;
  main.hidden = newButton.hidden = !overview;
  newButton.disabled = offline;
  if (!overview) return;

  const { sessions, closed, host, warnings } = overview;
  const needingYou = sessions.filter(({ group }) => group === "needs_you").length;
  document.title = `${needingYou ? `(${needingYou}) ` : ""}okaeri · ${host}`;
  find("#host", HTMLElement).textContent = host;
  showReboot(overview.reboot, offline);
  showLastBoot(overview);
  const warning = (/** @type {string} */ text) => element("p", "", ...withCode(capitalize(text)));
  update(find("#warnings", HTMLElement), warnings.map(warning));

  find("#finder", HTMLElement).hidden = sessions.length <= FEW && filter.value === "";
  const isWanted = (/** @type {api.Session} */ { label, directory, title, status }) =>
    matches(filter.value, [label, directory, title, status]);
  const wanted = sessions.filter(isWanted);
  for (const id of GROUPS) drawGroup(id, wanted.filter(({ group }) => group === id), overview);
  update(find("nav", HTMLElement), [...main.querySelectorAll("section:not([hidden]) > h2")].map(shortcut));
  drawGroup("closed", closed.filter(isWanted), overview);
  const empty = find("#empty", HTMLElement);
  empty.hidden = wanted.length > 0 || warnings.length > 0;
  empty.textContent = sessions.length ? "No session matches." : "No sessions yet. Start one above.";

  if (scrollPending) document.querySelector(".linked-to")?.scrollIntoView({ block: "center" });
  scrollPending = false;
}

/**
 * @param {string} id
 * @param {api.Session[]} sessions
 * @param {api.Overview} overview
 */
function drawGroup(id, sessions, { now, tasks }) {
  find(`#${id}`, HTMLElement).hidden = sessions.length === 0;
  find(`#${id} h2 span`, HTMLElement).textContent = String(sessions.length);
  const cards = sessions.map((session) =>
    card(session, {
      now: Date.parse(now),
      task: tasks.find(({ target, verdict }) => target === session.id && !verdict),
      offline: trouble !== "",
      expanded: expanded.has(session.id),
      linkedTo: session.id === linkedTo,
    }),
  );
  update(find(`#${id} .cards`, HTMLElement), cards);
}

/** @param {Element} heading */
function shortcut(heading) {
  const button = element("button", "", heading.textContent ?? "");
  button.addEventListener("click", () => heading.scrollIntoView());
  return button;
}

/** Keeps the page up to date while it is visible, starting afresh at each call. */
async function follow() {
  waiting.abort();
  waiting = new AbortController();
  // It may be hours old, from before the phone went to sleep.
  if (overview) overview.reboot = null;
  draw();
  let version;
  while (api.token() !== null && !document.hidden) {
    const mine = (waiting = new AbortController());
    try {
      overview = await api.overview(version, mine);
      version = overview.version;
      trouble = "";
      showTasks(overview.tasks);
    } catch (error) {
      if (mine !== waiting) return;
      version = undefined;
      noteFailure(error);
    }
    draw();
    if (trouble) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    if (mine !== waiting) return;
  }
}

/** @param {unknown} error */
function noteFailure(error) {
  if (error instanceof api.Refusal && error.status === 401) {
    api.forgetToken();
    overview = undefined;
    for (const shown of document.querySelectorAll(".cards, #machine details, #tasks")) {
      shown.replaceChildren();
    }
    trouble = "";
    pairingError.textContent = "This device is no longer paired.";
  } else {
    trouble = api.explain(error);
  }
}

/** @param {string} code A code, or a whole pairing link. */
async function pair(code) {
  try {
    await api.pair(code.replace(/^.*#pair=/, ""));
    pairing.reset();
    pairingError.replaceChildren();
  } catch (error) {
    pairingError.replaceChildren(...withCode(api.explain(error)));
  }
}

/** Acts on `#pair=CODE` or `#session=ID`, and takes it out of the address and the history. */
async function openAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
  linkedTo = fragment.get("session") ?? "";
  scrollPending = true;
  const code = fragment.get("pair");
  if (code) await pair(code);
  await follow();
}

/** @param {() => Promise<api.Task | undefined>} begin */
async function run(begin) {
  try {
    const task = await begin();
    if (task) followTask(task);
  } catch (error) {
    showFailure(api.explain(error));
  }
}

/** @param {Event} event A tap or a key on a card. */
function useCard({ target }) {
  if (!(target instanceof HTMLElement) || !overview) return;
  const id = /** @type {HTMLElement | null} */ (target.closest(".card"))?.dataset.id;
  const session = [...overview.sessions, ...overview.closed].find((other) => other.id === id);
  if (!session) return;
  const offer = session.offers.find(({ action }) => action === target.dataset.action);
  if (offer) {
    const { action, warning } = offer;
    run(async () => {
      const agreed = !warning || (await confirmAction(capitalize(action), session.label, warning));
      return agreed ? api.act(session, action) : undefined;
    });
  } else if (target.closest(".facts, .answer, .question") && getSelection()?.isCollapsed) {
    if (!expanded.delete(session.id)) expanded.add(session.id);
    draw();
  }
}

main.addEventListener("click", useCard);
main.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target instanceof HTMLDivElement) useCard(event);
});
filter.addEventListener("input", draw);
newButton.addEventListener("click", () =>
  run(async () => {
    const repository = await pickRepository();
    return repository && api.start(repository);
  }),
);
pairing.addEventListener("submit", async (event) => {
  event.preventDefault();
  await pair(find("#code", HTMLInputElement).value);
  await follow();
});
addEventListener("hashchange", openAddress);
addEventListener("online", follow);
document.addEventListener("visibilitychange", follow);

// Browsers have it only over HTTPS and on localhost. The page works without it.
navigator.serviceWorker?.register("worker.js").catch(console.warn);
openAddress();
