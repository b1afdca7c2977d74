// One session's card.

import { age, capitalize, element, remedy, withCode, withEmphasis } from "./dom.js";

/** @import { Session, Task } from "./api.js" */

/**
 * @typedef {object} CardState
 * @property {number} now
 * @property {Task | undefined} task What is being done to the session.
 * @property {boolean} offline
 * @property {boolean} expanded
 * @property {boolean} linkedTo A notification led here.
 */

/**
 * @param {Session} session
 * @param {CardState} state
 */
export function card(session, state) {
  const remarks = session.remarks.map((remark) => ` · ${remark}`).join("");
  const made = element(
    "article",
    `card ${session.tone}`,
    element("div", "title", element("h3", "", session.label), status(session, state)),
    element("p", "facts", element("span", "", session.directory), element("span", "", remarks)),
    ...message(session),
    actions(session, state),
  );
  made.dataset.id = session.id;
  made.classList.toggle("expanded", state.expanded);
  made.classList.toggle("linked-to", state.linkedTo);
  return made;
}

/**
 * @param {Session} session
 * @param {CardState} state
 */
function status(session, { task, now }) {
  if (task) {
    const doing = element("strong", "", `${task.doing}…`);
    return element("p", "state busy", element("span", "spinner"), doing);
  }
  const time = element("time", "", age(session.since, now) || "now");
  time.dateTime = session.since;
  return element("p", "state", element("span", "dot"), element("strong", "", session.status), time);
}

/**
 * The problem and the differences with their remedies, and the open question or else the last answer.
 * @param {Session} session
 */
function message({ problem, differences, question, answer, title }) {
  const parts = [];
  if (problem) {
    const what = element("p", "", ...withCode(capitalize(problem.what)));
    parts.push(element("div", "problem", what, ...remedy(problem.fix)));
  }
  for (const { what, fix } of differences) {
    const text = element("p", "", element("b", "", "Differs: "), ...withCode(what));
    parts.push(element("div", "problem difference", text, ...remedy(fix)));
  }
  const text = question ?? answer ?? title;
  if (text) {
    // A command that it asks to run has to be shown letter for letter.
    const content = element("p", "text", ...(question ? [text] : withEmphasis(text)));
    const part = element("div", question ? "question" : "answer", content);
    part.tabIndex = 0;
    parts.push(part);
  }
  return parts;
}

/**
 * @param {Session} session
 * @param {CardState} state
 */
function actions(session, { task, offline }) {
  const row = element("div", "actions");
  if (session.link?.startsWith("https://claude.ai/")) {
    const link = element("a", "button primary", "Open in Claude");
    Object.assign(link, { href: session.link, target: "_blank", rel: "noreferrer" });
    row.append(link);
  }
  for (const { action } of session.offers) {
    const bringsBack = action === "wake" || action === "restore";
    const button = element("button", bringsBack ? "primary" : "", capitalize(action));
    button.dataset.action = action;
    button.ariaLabel = `${capitalize(action)} ${session.label}`;
    button.disabled = offline || task !== undefined;
    row.append(button);
  }
  return row;
}
