// Requests to the server, the shapes of its answers, and this device's token.

import { capitalize } from "./dom.js";

/**
 * @typedef {"wake" | "restore" | "trust" | "continue" | "return" | "dismiss" | "adopt" | "restart" | "park" | "stop"} Action
 * @typedef {"good" | "busy" | "warn" | "bad" | "quiet"} Tone
 * @typedef {{kind: string, what: string, fix: string}} Notice
 * @typedef {string | {tag: string, value?: string} | null} Part Text, or the start or end of an element.
 * @typedef {{prompt: string | null, answer: string | null, parts: Part[] | null}} Turn
 * @typedef {{text: string, dialog: string | null, key: string}} Question
 *
 * @typedef {object} Session
 * @property {string} id
 * @property {string} label
 * @property {string} group
 * @property {string} status
 * @property {Tone} tone
 * @property {string} since
 * @property {string} directory
 * @property {string[]} remarks
 * @property {string | null} title
 * @property {string | null} link
 * @property {string | null} question
 * @property {Part[] | null} answer The beginning of its last answer.
 * @property {Notice[]} notices
 * @property {boolean} restoring
 * @property {Action[]} offers
 *
 * @typedef {object} Task An action under way, or lately finished.
 * @property {string} id
 * @property {string} target The id of its session or repository.
 * @property {string} doing
 * @property {string} name
 * @property {{tone: Tone, text: string, live_session: string | null} | null} verdict
 * @property {string | null} finished
 *
 * @typedef {{session: string | null, tone: Tone, what: string, fix: string}} Finding
 * @typedef {{tone: Tone, summary: string, findings: Finding[]}} Reboot
 * @typedef {{at: string | null, sessions: {id: string, ok: boolean, text: string}[]}} LastBoot
 * @typedef {{id: string, name: string, directory: string, untrusted: boolean}} Repository
 *
 * @typedef {object} Overview
 * @property {string} version
 * @property {string} now
 * @property {string} host
 * @property {Session[]} sessions
 * @property {Session[]} closed
 * @property {string[]} warnings
 * @property {Reboot | null} reboot Nothing while it is being checked.
 * @property {number | null} reboot_age_ms
 * @property {boolean} may_trust
 * @property {LastBoot | null} last_boot
 * @property {Task[]} tasks
 */

/** Several servers may share an origin, each under a path of its own. */
export const TOKEN_KEY = `okaeri-token ${location.pathname}`;
/** Where version 0.2 stored a token, for whichever server was paired last. */
const OLD_TOKEN_KEY = "okaeri-token";
/** Longer than the server holds a request that waits for a change. */
const TIMEOUT_MS = 20_000;

/** okaeri answered, and said no. */
export class Refusal extends Error {}
/** Something in front of okaeri answered in its place. */
class ProxyAnswer extends Error {}

/** Dispatches `revoked` when the server no longer takes this device's token. */
export const access = new EventTarget();

/**
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options = {}, bearer = token()) {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), TIMEOUT_MS);
  options.signal?.addEventListener("abort", () => controller.abort());
  try {
    const headers = new Headers({ "Content-Type": "application/json" });
    if (bearer) headers.set("Authorization", `Bearer ${bearer}`);
    const response = await fetch(path, { ...options, headers, redirect: "manual", signal: controller.signal });
    if (!response.headers.has("X-Okaeri")) throw new ProxyAnswer(describeProxy(response.status));
    const body = await response.json();
    // Another tab may have paired the device anew meanwhile.
    if (body.revoked && bearer && bearer === token()) {
      localStorage.removeItem(TOKEN_KEY);
      access.dispatchEvent(new Event("revoked"));
    }
    if (!response.ok) throw new Refusal(body.error);
    return body;
  } finally {
    clearTimeout(timer);
  }
}

/** @param {number} status 0 for a redirect. */
function describeProxy(status) {
  if (status >= 500) return `the proxy cannot reach okaeri (HTTP ${status})`;
  const what = status ? `HTTP ${status}` : "a redirect";
  return `the proxy answers in okaeri's place (${what}); reload the page if it wants a login`;
}

export function token() {
  return localStorage.getItem(TOKEN_KEY);
}

/**
 * Trades a one-time code for a token, and keeps that.
 * @param {string} code
 */
export async function pair(code) {
  const paired = await request("pair", { method: "POST", body: JSON.stringify({ code }) });
  localStorage.setItem(TOKEN_KEY, paired.token);
}

/** Has the server renew its copy of the token in a cookie, or give the token back from that. */
export async function recall() {
  const old = localStorage.getItem(OLD_TOKEN_KEY);
  const recalled = await request("pair/recall", { method: "POST" }, token() ?? old);
  if (!token()) localStorage.setItem(TOKEN_KEY, recalled.token);
  if (old === recalled.token) localStorage.removeItem(OLD_TOKEN_KEY);
}

/**
 * Given the version that the page has, the server waits for a newer one.
 * @param {string | undefined} version
 * @param {AbortSignal} signal
 * @returns {Promise<Overview>}
 */
export function overview(version, signal) {
  return request(version ? `api/sessions?after=${version}` : "api/sessions", { signal });
}

/** @returns {Promise<{repositories: Repository[]}>} */
export function repositories() {
  return request("api/repositories");
}

/**
 * @param {string} id
 * @param {number} count
 * @returns {Promise<{turns: Turn[]}>}
 */
export function turns(id, count) {
  return request(`api/turns/${encodeURIComponent(id)}?count=${count}`);
}

/**
 * @param {string} id
 * @param {Action} action
 * @param {string} agreed The key of the question that the user has said yes to.
 * @returns {Promise<Task | {question: Question}>}
 */
export function act(id, action, agreed) {
  return request(`api/sessions/${encodeURIComponent(id)}/${action}?agreed=${agreed}`, { method: "POST" });
}

/** @param {string} id */
export function dismissVerdict(id) {
  return request(`api/tasks/${id}/dismiss`, { method: "POST" });
}

/**
 * @param {Repository} repository
 * @returns {Promise<Task>}
 */
export function start(repository) {
  return request(`api/repositories/${repository.id}/start`, { method: "POST" });
}

/**
 * Why a request failed, as a sentence.
 * @param {unknown} error
 */
export function explain(error) {
  const isAnswer = error instanceof Refusal || error instanceof ProxyAnswer;
  return isAnswer ? `${capitalize(error.message)}.` : "The server cannot be reached.";
}
