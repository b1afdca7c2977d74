// Keeps a copy of the page's own files, so that it opens while the server is down and can say so.
// Nothing about a session is kept.

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

const CACHE = "okaeri";
const FILES = [
  "./",
  "api.js",
  "app.js",
  "card.js",
  "dialogs.js",
  "dom.js",
  "icon.svg",
  "machine.js",
  "style.css",
  "tasks.js",
].map((name) => new URL(name, location.href).href);
/** A machine that is off may never refuse the connection. */
const TIMEOUT_MS = 4000;

/**
 * The server's file if it answers, and else the copy.
 * @param {string} url
 */
async function load(url) {
  const cache = await caches.open(CACHE);
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => null);
  if (response?.ok) {
    await cache.put(url, response.clone());
    return response;
  }
  return (await cache.match(url)) ?? response ?? Response.error();
}

worker.addEventListener("install", (event) => {
  event.waitUntil(Promise.all(FILES.map(load)).then(() => worker.skipWaiting()));
});

worker.addEventListener("fetch", (event) => {
  const [url] = event.request.url.split("#");
  if (FILES.includes(url)) event.respondWith(load(url));
});
