// Making and updating elements. Strings only ever become text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * An element of index.html.
 * @template {Element} Kind
 * @param {string} selector
 * @param {new () => Kind} kind
 */
export function find(selector, kind) {
  const found = document.querySelector(selector);
  if (!(found instanceof kind)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Replaces an element's children but keeps those that are unchanged, so that an update takes away
 * no focus, selection or tap.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function update(parent, children) {
  const old = [...parent.children];
  const wanted = children.map((child) => {
    const index = old.findIndex((candidate) => candidate.isEqualNode(child));
    return index < 0 ? child : old.splice(index, 1)[0];
  });
  for (const child of old) child.remove();
  wanted.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/**
 * A message of okaeri's, with what it puts in backquotes shown as code.
 * @param {string} text
 */
export function withCode(text) {
  const parts = text.split(/`([^`]+)`/);
  return parts.map((part, index) => (index % 2 ? element("code", "", part) : part));
}

/**
 * The line that says how to fix something, if there is a way.
 * @param {string} fix
 */
export function remedy(fix) {
  const parts = fix.startsWith("okaeri ") ? [element("code", "", fix)] : withCode(fix);
  return fix ? [element("p", "fix", "Fix: ", ...parts)] : [];
}

/** @param {string} text */
export function capitalize(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Whether every word of a filter is in one of the texts, in any letter case or width.
 * @param {string} filter
 * @param {(string | null)[]} texts
 */
export function matches(filter, texts) {
  const fold = (/** @type {string} */ text) => text.normalize("NFKC").toLowerCase();
  const all = fold(texts.join(" "));
  return fold(filter).split(/\s+/).every((word) => all.includes(word));
}

/**
 * The time between two moments, like "5m". Nothing under a minute.
 * @param {string} since
 * @param {number} now
 */
export function age(since, now) {
  const minutes = Math.floor((now - Date.parse(since)) / 60_000);
  if (minutes < 1) return "";
  if (minutes < 60) return `${minutes}m`;
  if (minutes < 24 * 60) return `${Math.floor(minutes / 60)}h`;
  return `${Math.floor(minutes / (24 * 60))}d`;
}
