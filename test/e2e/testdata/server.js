// An app whose behaviour the tests choose, by its variables and by the path they fetch.
const { spawn } = require("node:child_process");
const fs = require("node:fs");
const http = require("node:http");

const env = process.env;
const version = fs.readFileSync("version.txt", "utf8");
console.log(`starting ${version}`);
if (env.CRASH) {
  console.error(`cannot reach the database at ${env.DATABASE_URL}`);
  process.exit(3);
}

const held = [];
let healthy = !env.SICK;
const routes = {
  "/": (_, res) => res.end(version),
  "/env": (_, res) => res.end(JSON.stringify(env)),
  "/pid": (_, res) => res.end(String(process.pid)),
  "/healthz": (_, res) => res.writeHead(healthy ? 200 : 500).end(),
  "/exit": (_, res) => res.end("bye", () => process.exit(7)),
  "/log": (_, res, query) => res.end(String(console.log(query.get("text")))),
  "/daemon": (_, res) => res.end(String(spawn("sleep", ["600"], { detached: true, stdio: "ignore" }).pid)),
  // Sends a first line at once, and the rest when the app gets SIGUSR2.
  "/hold": (_, res) => {
    res.write(`${process.pid}\n`);
    held.push(res);
  },
};
process.on("SIGUSR2", () => held.splice(0).forEach((res) => res.end(`finished by ${version}`)));
process.on("SIGTERM", () => {
  console.log(`stopping ${version}`);
  process.exit(0);
});

const server = http.createServer((req, res) => {
  const url = new URL(req.url, "http://app");
  (routes[url.pathname] ?? ((_, res) => res.writeHead(404).end()))(req, res, url.searchParams);
});
if (env.DEAF) {
  setInterval(() => {}, 1000);
} else {
  server.listen(env.WRONG_PORT ? 0 : env.PORT, env.HOST);
}
