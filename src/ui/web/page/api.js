// Requests to the server, the shapes of its answers, and this device's token.

import { capitalize } from "./dom.js";

/**
 * @typedef {"wake" | "restore" | "restart" | "park" | "stop"} Action
 * @typedef {"good" | "busy" | "warn" | "bad" | "quiet"} Tone
 * @typedef {{what: string, fix: string}} Problem
 *
 * @typedef {object} Offer An action that suits a session's state.
 * @property {Action} action
 * @property {string | null} warning What to tell the user before doing it.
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
 * @property {string | null} answer
 * @property {Problem | null} problem
 * @property {Problem[]} differences How it came back other than it was.
 * @property {Offer[]} offers
 *
 * @typedef {object} Task An action under way, or lately finished.
 * @property {string} id
 * @property {string} target The id of its session or repository.
 * @property {string} doing
 * @property {string} name
 * @property {{tone: Tone, text: string} | null} verdict
 *
 * @typedef {{session: string | null, tone: Tone, what: string, fix: string}} Finding
 * @typedef {{tone: Tone, summary: string, findings: Finding[]}} Reboot
 * @typedef {{at: string | null, sessions: {id: string, ok: boolean, text: string}[]}} LastBoot
 * @typedef {{id: string, name: string, directory: string}} Repository
 *
 * @typedef {object} Overview
 * @property {string} version
 * @property {string} now
 * @property {string} host
 * @property {Session[]} sessions
 * @property {Session[]} closed
 * @property {string[]} warnings
 * @property {Reboot | null} reboot Nothing while it is being checked.
 * @property {LastBoot | null} last_boot
 * @property {Task[]} tasks
 */

const TOKEN_KEY = "okaeri-token";
/** Longer than the server holds a request that waits for a change. */
const TIMEOUT_MS = 25_000;

/** The server answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 * @param {AbortController} controller
 */
async function request(path, options = {}, controller = new AbortController()) {
  const timer = setTimeout(() => controller.abort(), TIMEOUT_MS);
  try {
    const response = await fetch(path, {
      ...options,
      headers: { Authorization: `Bearer ${token() ?? ""}`, "Content-Type": "application/json" },
      signal: controller.signal,
    });
    // A proxy's own error page is not JSON, and so counts as no answer.
    const body = await response.json();
    if (!response.ok) throw new Refusal(response.status, body.error);
    return body;
  } finally {
    clearTimeout(timer);
  }
}

export function token() {
  return localStorage.getItem(TOKEN_KEY);
}

export function forgetToken() {
  localStorage.removeItem(TOKEN_KEY);
}

/**
 * Trades a one-time code for a token, and keeps that.
 * @param {string} code
 */
export async function pair(code) {
  const paired = await request("pair", { method: "POST", body: JSON.stringify({ code }) });
  localStorage.setItem(TOKEN_KEY, paired.token);
}

/**
 * Given the version that the page has, the server waits for a newer one.
 * @param {string | undefined} version
 * @param {AbortController} controller
 * @returns {Promise<Overview>}
 */
export function overview(version, controller) {
  return request(version ? `api/sessions?after=${version}` : "api/sessions", {}, controller);
}

/** @returns {Promise<{repositories: Repository[]}>} */
export function repositories() {
  return request("api/repositories");
}

/**
 * @param {Session} session
 * @param {Action} action
 * @returns {Promise<Task>}
 */
export function act(session, action) {
  return request(`api/sessions/${encodeURIComponent(session.id)}/${action}`, { method: "POST" });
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
  return error instanceof Refusal ? `${capitalize(error.message)}.` : "The server cannot be reached.";
}
