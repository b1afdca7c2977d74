// Builds what an agent said from the parts that the server has made of its Markdown.

import { element } from "./dom.js";

/** @param {import("./api.js").Part[]} parts */
export function markdown(parts) {
  /** @type {HTMLElement[]} */
  const open = [element("div", "markdown")];
  for (const part of parts) {
    const parent = open[open.length - 1];
    if (part === null) open.pop();
    else if (typeof part === "string") parent.append(part);
    else open.push(parent.appendChild(start(part)));
  }
  return open[0];
}

/** @param {{tag: string, value?: string}} part */
function start({ tag, value = "" }) {
  const made = document.createElement(tag);
  if (made instanceof HTMLOListElement) made.start = Number(value);
  if (made instanceof HTMLAnchorElement) Object.assign(made, { href: value, target: "_blank", rel: "noreferrer" });
  return made;
}
