// Preloaded into a server that may not heed $HOST and $PORT, to put it where the router looks.
"use strict";

const { Server } = require("node:net");

const appPort = Number(process.env.PORT);
const appHost = process.env.HOST ?? "127.0.0.1";
const usualHosts = ["", "0.0.0.0", "::", "localhost", "127.0.0.1", appHost];
const listen = Server.prototype.listen;

/**
 * The server that has $PORT, with the port that it asked for.
 * @type {{ port: number, moveBack: () => void } | undefined}
 */
let holder;

/**
 * Returns the options that the arguments of listen stand for.
 * @param {unknown[]} args
 * @returns {import("node:net").ListenOptions}
 */
function optionsOf([first, ...rest]) {
  if (typeof first === "object") return first ?? {};
  const host = typeof rest[0] === "string" ? rest[0] : undefined;
  return { port: Number(first), host, backlog: rest.find((arg) => typeof arg === "number") };
}

/**
 * @this {Server}
 * @param {...unknown} args
 * @returns {Server}
 */
Server.prototype.listen = function (...args) {
  const options = optionsOf(args);
  const port = Number(options.port);
  // Sockets, any free port and addresses chosen with care are left alone.
  if (!appPort || !(port > 0) || !usualHosts.includes(options.host ?? "")) return Reflect.apply(listen, this, args);

  /** @type {(port: number, callback?: unknown) => Server} */
  const listenOn = (port, callback) => Reflect.apply(listen, this, [{ ...options, port, host: appHost }, callback]);
  const callback = args.find((arg) => typeof arg === "function");
  if (port !== appPort && holder) return listenOn(port, callback);

  // The first server was only a guess: one that asks for $PORT takes it over.
  if (holder && holder.port !== appPort) holder.moveBack();
  const claim = (holder = { port, moveBack: () => void (this.close(), listenOn(port)) });
  // A server that only tried whether its port is free leaves $PORT to the next.
  this.once("close", () => holder === claim && (holder = undefined));
  return listenOn(appPort, callback);
};
