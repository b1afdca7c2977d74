// One session's card.

import { age, capitalize, element, remedy, withCode } from "./dom.js";
import { markdown } from "./markdown.js";
import { state } from "./state.js";

/** @import { Action, Notice, Overview, Session, Task } from "./api.js" */

/** @type {Partial<Record<Action, string>>} The actions that deal with a notice, and the command that each stands for. */
const REMEDIES = { trust: "okaeri trust ", continue: "okaeri continue ", return: " --conversation ", dismiss: "okaeri dismiss " };

/** @param {Action} action */
export function verb(action) {
  if (action === "adopt") return "Move into tmux";
  return action === "return" ? "Reopen conversation" : capitalize(action);
}

/**
 * @param {Session} session
 * @param {Overview} overview
 */
export function card(session, { now, tasks, may_trust: mayTrust }) {
  const task = tasks.find(({ target, verdict }) => target === session.id && !verdict);
  const offers = session.offers.filter((action) => action !== "trust" || mayTrust);
  const buttons = (/** @type {boolean} */ areRemedies) =>
    offers.filter((action) => action in REMEDIES === areRemedies).map((action) => button(session, action, task));
  const made = element(
    "article",
    `card ${session.tone}`,
    element("div", "title", element("h3", "", session.label), status(session, task, Date.parse(now))),
    element("p", "facts", [session.directory, ...session.remarks].join(" · ")),
    ...session.notices.filter(({ kind }) => kind !== "asking").map((found) => notice(found, offers)),
    ...(buttons(true).length ? [element("div", "actions remedies", ...buttons(true))] : []),
    ...message(session),
    element("div", "actions", ...link(session), ...buttons(false)),
  );
  made.dataset.id = session.id;
  made.classList.toggle("linked-to", session.id === state.linkedTo);
  return made;
}

/**
 * @param {Session} session
 * @param {Task | undefined} task What is being done to it.
 * @param {number} now
 */
function status(session, task, now) {
  if (task || session.restoring) {
    const doing = element("strong", "", `${task?.doing.split(" ")[0] ?? "restoring"}…`);
    return element("p", "state busy", element("span", "spinner"), doing);
  }
  const time = element("time", "", age(session.since, now) || "now");
  time.dateTime = session.since;
  return element("p", "state", element("span", "dot"), element("strong", "", session.status), time);
}

/**
 * A notice, with its command unless a button does that.
 * @param {Notice} notice
 * @param {Action[]} offers
 */
function notice({ what, fix }, offers) {
  const hasButton = !fix.includes("--panes") && offers.some((action) => fix.includes(REMEDIES[action] ?? "\0"));
  return element("div", "problem", element("p", "", ...withCode(capitalize(what))), ...remedy(hasButton ? "" : fix));
}

/**
 * The open question, letter for letter, or else the beginning of the last answer.
 * @param {Session} session
 */
function message({ question, answer, title }) {
  if (question) return [element("div", "question", question)];
  const parts = answer ?? (title ? [title] : null);
  if (!parts) return [];
  const made = element("div", "answer", markdown(parts), element("span", "more", "Read"));
  Object.assign(made, { tabIndex: 0, role: "button" });
  return [made];
}

/** @param {Session} session */
function link(session) {
  if (!session.link?.startsWith("https://claude.ai/")) return [];
  const made = element("a", "button primary", "Open in Claude");
  return [Object.assign(made, { href: session.link, target: "_blank", rel: "noreferrer" })];
}

/**
 * @param {Session} session
 * @param {Action} action
 * @param {Task | undefined} task
 */
function button(session, action, task) {
  const isQuiet = ["dismiss", "adopt", "restart", "park", "stop"].includes(action);
  const made = element("button", isQuiet ? "" : "primary", verb(action));
  made.dataset.action = action;
  made.ariaLabel = `${verb(action)} ${session.label}`;
  made.disabled = state.trouble !== "" || task !== undefined;
  return made;
}
