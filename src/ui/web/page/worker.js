// Keeps a copy of the page's own files, so that it opens while the server is down and can say so.
// Nothing about a session is kept.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

const CACHE = "okaeri";
const FILES = [
  "./",
  "actions.js",
  "api.js",
  "app.js",
  "card.js",
  "connection.js",
  "dialogs.js",
  "dom.js",
  "icon.svg",
  "machine.js",
  "markdown.js",
  "page.js",
  "reader.js",
  "state.js",
  "still.js",
  "style.css",
  "tasks.js",
].map((name) => new URL(name, location.href).href);
/** A machine that is off may never refuse the connection. */
const TIMEOUT_MS = 4000;

/**
 * okaeri's file if it answers, and the copy if it cannot be reached. What else a proxy answers,
 * such as its login page, is passed on and never kept.
 * @param {string} url
 */
async function load(url) {
  const cache = await caches.open(CACHE);
  const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  if (response?.ok && response.headers.has("X-Okaeri")) await cache.put(url, response.clone());
  if (response && response.status < 500) return response;
  return (await cache.match(url)) ?? response ?? Response.error();
}

worker.addEventListener("install", (event) => {
  event.waitUntil(Promise.all(FILES.map(load)).then(() => worker.skipWaiting()));
});

worker.addEventListener("fetch", (event) => {
  const [url] = event.request.url.split("#");
  if (FILES.includes(url)) event.respondWith(load(url));
});
