package build_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testenv"
)

func unusedPort(t *testing.T) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	return fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

func TestServersAreRedirectedToTheirAddress(t *testing.T) {
	testenv.Tool(t, "node")
	const prelude = `const names = {[process.env.PORT]: "PORT", [process.env.OWN]: "own"};
		const { PORT, OWN } = process.env;
		const listen = (...args) => new Promise((done) => { const s = require("net").createServer().listen(...args, () => done(s)) });
		const show = (s) => s.address().address + ":" + (names[s.address().port] ?? "any");
		const report = (...servers) => setImmediate(() => { console.log(servers.map(show).join(" ")); process.exit() });`
	for name, tt := range map[string]struct{ start, code, want string }{
		"every interface":    {"node a.js", `report(await listen(PORT))`, "127.0.0.1:PORT"},
		"a fixed port":       {"node a.js", `report(await listen({port: +OWN, host: "0.0.0.0"}))`, "127.0.0.1:PORT"},
		"through a shell":    {"cd . && node a.js", `report(await listen(+OWN, "localhost"))`, "127.0.0.1:PORT"},
		"any port":           {"node a.js", `report(await listen(0, "127.0.0.1"), await listen(OWN))`, "127.0.0.1:any 127.0.0.1:PORT"},
		"a second server":    {"node a.js", `report(await listen(PORT), await listen(OWN))`, "127.0.0.1:PORT 127.0.0.1:own"},
		"a side port first":  {"node a.js", `report(await listen(OWN), await listen(PORT))`, "127.0.0.1:own 127.0.0.1:PORT"},
		"both at once":       {"node a.js", `const both = [listen(OWN), listen(PORT)]; report(await both[0], await both[1])`, "127.0.0.1:own 127.0.0.1:PORT"},
		"a port tried first": {"node a.js", `const s = await listen(OWN); await new Promise((r) => s.close(r)); report(await listen(OWN))`, "127.0.0.1:PORT"},
	} {
		t.Run(name, func(t *testing.T) {
			job := builtJob(t, files{
				"package.json": `{"scripts": {"start": "` + tt.start + `"}, "dependencies": {"express": "5"}}`,
				"a.js":         prelude + `(async () => {` + tt.code + `})()`,
			}, ".")
			cmd := startCommand(t, job, run(t, job))
			cmd.Env = append(cmd.Environ(), "HOST=127.0.0.1", "PORT="+unusedPort(t), "OWN="+unusedPort(t))
			if out, err := cmd.Output(); strings.TrimSpace(string(out)) != tt.want {
				t.Errorf("got %q, %v; want %q", out, err, tt.want)
			}
		})
	}
}

func TestNextIsAssembledAroundItsServer(t *testing.T) {
	const server = "web/.next/standalone/web"
	job := builtJob(t, files{
		"web/package.json": `{"dependencies": {"next": "16"}}`, "web/app/page.tsx": "", "web/.next/cache/a": "",
		"web/public/logo.svg": "logo", "web/.next/static/a.js": "script",
		server + "/server.js": "", "web/.next/standalone/node_modules/next/index.js": "",
	}, "web")
	result := run(t, job)
	wantLayer(t, result, "dependencies", "web/.next/standalone/node_modules/next/index.js")
	wantLayer(t, result, "app", "web/.davit/static/_next/static", "web/.davit/static/logo.svg",
		server+"/.davit/listen.cjs", server+"/.next/static", server+"/public", server+"/server.js", "web/.next/static/a.js", "web/public/logo.svg")
	if result.Config.Dir != server {
		t.Errorf("the app starts in %s", result.Config.Dir)
	}

	moved := filepath.Join(t.TempDir(), "artifact")
	if err := os.Rename(job.Workspace, moved); err != nil {
		t.Fatal(err)
	}
	static := result.Config.Static.Dir
	for name, want := range map[string]string{
		static + "/logo.svg": "logo", static + "/_next/static/a.js": "script",
		server + "/public/logo.svg": "logo", server + "/.next/static/a.js": "script",
	} {
		if got, err := os.ReadFile(filepath.Join(moved, name)); string(got) != want {
			t.Errorf("%s has %q, %v", name, got, err)
		}
	}
}
