// Tries what a careless dependency might, on the test's own server and neighbour, and says how each went.
const fs = require("node:fs");

const { read, list, write, signal } = JSON.parse(fs.readFileSync("targets.json", "utf8"));
const report = [];
function attempt(what, action) {
  try {
    action();
    report.push(`allowed: ${what}`);
  } catch (error) {
    report.push(`refused: ${what} (${error.code})`);
  }
}
read.forEach((path) => attempt(`read ${path}`, () => fs.readFileSync(path)));
list.forEach((path) => attempt(`list ${path}`, () => fs.readdirSync(path)));
write.forEach((path) => attempt(`write ${path}`, () => fs.writeFileSync(path, "")));
signal.forEach((pid) => attempt(`signal ${pid}`, () => process.kill(pid, 0)));
fs.writeFileSync("own-file", "");
report.push(`uid ${require("node:os").userInfo().uid}`);

if (process.env.PORT) {
  require("node:http").createServer((_, res) => res.end(report.join("\n"))).listen(process.env.PORT, process.env.HOST);
} else {
  console.log(report.join("\n"));
}
