// Serves the fetch handler that a module exports, on $HOST and $PORT: node serve.mjs MODULE
// Static files never reach it, because Davit's router serves them.

import { once } from "node:events";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

/** @typedef {import("node:http").IncomingMessage} Incoming */
/** @typedef {import("node:http").ServerResponse} Outgoing */
/** @typedef {(request: Request) => Response | Promise<Response>} Handler */

/**
 * @param {string} file
 * @returns {Promise<Handler>}
 */
async function load(file) {
  const module = await import(pathToFileURL(file).href);
  const entry = module.default ?? module;
  if (typeof entry.fetch === "function") return (request) => entry.fetch(request);
  if (typeof entry === "function") return entry;
  throw new Error(`${file} exports no fetch handler; export default { fetch }`);
}

/**
 * Returns a stream that reads the request only as fast as the handler does. Cancelling it leaves
 * the connection open for the response.
 * @param {Incoming} req
 * @returns {ReadableStream<Uint8Array>}
 */
function bodyOf(req) {
  const chunks = req.iterator({ destroyOnReturn: false });
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
    },
    { highWaterMark: 0 },
  );
}

/**
 * @param {Incoming} req
 * @param {AbortSignal} signal
 * @returns {Request}
 */
function toRequest(req, signal) {
  const headers = new Headers();
  for (const [name, values] of Object.entries(req.headers)) {
    for (const value of [values ?? []].flat()) headers.append(name, value);
  }
  const secure = headers.get("x-forwarded-proto")?.split(",")[0].trim() === "https";
  const { origin } = new URL(`${secure ? "https" : "http"}://${headers.get("host") ?? "localhost"}`);
  if (!req.url?.startsWith("/")) throw new TypeError("the request's target is not a path");

  const sent = headers.has("transfer-encoding") || Number(headers.get("content-length")) > 0;
  const body = sent && req.method !== "GET" && req.method !== "HEAD" ? bodyOf(req) : null;
  const init = { method: req.method, headers, body, signal, duplex: /** @type {const} */ ("half") };
  // Joined, not resolved: the path "//a" must not become the host.
  return new Request(origin + req.url, init);
}

/**
 * @param {Response} response
 * @param {Outgoing} res
 * @param {AbortSignal} signal
 */
async function send(response, res, signal) {
  // A flat list keeps each Set-Cookie a header of its own.
  res.writeHead(response.status, response.statusText || undefined, [...response.headers].flat());
  if (!response.body || res.req.method === "HEAD") {
    res.end();
    await response.body?.cancel();
    return;
  }
  // The headers go with the first chunk, or alone if that is slow to come.
  const flush = setImmediate(() => res.flushHeaders());
  const reader = response.body.getReader();
  // Cancelling fails only for a stream that is already broken, which reading reports.
  const cancel = () => reader.cancel().catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  try {
    for (let chunk; !(chunk = await reader.read()).done; ) {
      clearImmediate(flush);
      if (!res.write(chunk.value)) await once(res, "drain", { signal });
    }
  } finally {
    clearImmediate(flush);
  }
  res.end();
}

/**
 * @param {Handler} handler
 * @param {Incoming} req
 * @param {Outgoing} res
 */
async function serve(handler, req, res) {
  const visitor = new AbortController();
  res.once("close", () => {
    if (!res.writableFinished) visitor.abort();
  });
  // What the handler left unread would hold up the connection's next request.
  res.once("finish", () => req.removeAllListeners("readable").resume());

  let request;
  try {
    request = toRequest(req, visitor.signal);
    await send(await handler(request), res, visitor.signal);
  } catch (error) {
    if (visitor.signal.aborted) return;
    if (request) console.error(error);
    // Only a broken connection tells the visitor that a response is incomplete.
    if (res.headersSent) res.destroy();
    else res.writeHead(request ? 500 : 400).end();
  }
}

const handler = await load(process.argv[2]);

// The router decides how long a request may take and a connection may idle.
const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (req, res) => {
  res.once("close", () => server.listening || server.closeIdleConnections());
  void serve(handler, req, res);
});
server.listen(Number(process.env.PORT ?? 3000), process.env.HOST ?? "127.0.0.1", () => {
  const { address, port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`Listening on ${address}:${port}`);
});
process.once("SIGTERM", () => server.close(() => process.exit()));
