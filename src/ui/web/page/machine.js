// The top of the page: whether it is safe to reboot, and what the last boot brought back.

import { age, capitalize, element, find, remedy, update, withCode } from "./dom.js";

/** @import { Finding, Overview, Reboot } from "./api.js" */

/** "Safe" is withdrawn at this age. The server checks more often than that. */
const SAFE_FOR_MS = 15_000;

/**
 * @param {Reboot | null} reboot
 * @param {number} ageMs
 * @param {boolean} offline
 */
export function showReboot(reboot, ageMs, offline) {
  const details = find("#reboot", HTMLElement);
  const isStale = reboot?.tone === "good" && ageMs > SAFE_FOR_MS;
  const isUnknown = offline || isStale;
  find("#reboot-age", HTMLElement).textContent = reboot && !isUnknown ? `${Math.floor(ageMs / 1000)} s ago` : "";
  if (isUnknown || !reboot) {
    const text = isUnknown ? "Not known whether it is safe to reboot" : "Checking for a safe reboot…";
    const mark = element("span", isUnknown ? "dot" : "spinner");
    update(details, [element("summary", "quiet", mark, text)]);
    return;
  }
  const items = reboot.findings.map(finding);
  if (items.length === 0) items.push(element("li", "fix", "The check found nothing to fix."));
  update(details, [
    element("summary", reboot.tone, element("span", "dot"), element("strong", "", reboot.summary)),
    element("ul", "", ...items),
  ]);
}

/** @param {Finding} found */
function finding({ session, tone, what, fix }) {
  const text = session
    ? [element("strong", "", session), ": ", ...withCode(what)]
    : withCode(capitalize(what));
  return element("li", tone, element("p", "", ...text), ...remedy(fix));
}

/** @param {Overview} overview */
export function showLastBoot({ last_boot: boot, sessions, now }) {
  const details = find("#last-boot", HTMLElement);
  details.hidden = !boot;
  if (!boot) return;
  const total = boot.sessions.length;
  const back = boot.sessions.filter(({ ok }) => ok).length;
  const ago = boot.at && age(boot.at, Date.parse(now));
  const isRestoring = sessions.some(({ id, restoring }) => restoring && boot.sessions.some((other) => other.id === id));
  const summary = isRestoring
    ? `Restoring after the boot: ${back} of ${total} are back`
    : `Last boot${ago ? `, ${ago} ago` : ""}: ${back} of ${total} came back`;
  // A failure that has been dealt with is only history.
  const needsYou = new Set(sessions.filter(({ group }) => group === "needs_you").map(({ id }) => id));
  const isOpen = boot.sessions.some(({ id, ok }) => !ok && needsYou.has(id));
  const tone = back === total ? "good" : isOpen ? "bad" : "quiet";
  const items = boot.sessions.map(({ ok, text }) =>
    element("li", "bad", element(ok ? "span" : "strong", "", ...withCode(text))),
  );
  update(details, [
    element("summary", tone, element("span", "dot"), summary),
    element("ul", "", ...items),
  ]);
}
