package cli_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"davit.dev/davit/internal/cli"
	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/wire"
)

const appsPath = "/v1/namespaces/default/apps"

type result struct {
	status         int
	stdout, stderr string
}

func run(ctx context.Context, stdin string, args ...string) result {
	var stdout, stderr strings.Builder
	status := cli.Run(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

// want checks the status, all of standard output and parts of standard error.
func (r result) want(t *testing.T, status int, stdout string, stderr ...string) {
	t.Helper()
	if r.status != status || r.stdout != stdout {
		t.Errorf("got status %d and output %q, want %d and %q; standard error:\n%s", r.status, r.stdout, status, stdout, r.stderr)
	}
	for _, part := range stderr {
		if !strings.Contains(r.stderr, part) {
			t.Errorf("standard error lacks %q:\n%s", part, r.stderr)
		}
	}
}

// standIn points commands at a server that fails the test on any request it was not told of.
func standIn(t *testing.T) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("unexpected request %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	t.Setenv("DAVIT_SERVER", server.URL)
	t.Setenv("DAVIT_TOKEN", "token")
	t.Setenv("DAVIT_DATA", t.TempDir())
	return mux
}

// reply answers with each value as a line of JSON.
func reply[T any](values ...T) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, value := range values {
			_ = json.NewEncoder(w).Encode(value) // The client reports an answer that is cut short.
		}
	}
}

func TestWrongUsageIsOneLineThatHoldsNoSecret(t *testing.T) {
	standIn(t)
	for line, message := range map[string]string{
		"deplo -e A=hunter2":              `unknown command "deplo"; did you mean deploy?`,
		"deplo --help":                    `unknown command "deplo"`,
		"help deplo":                      `unknown command "deplo"`,
		"A=hunter2":                       `unknown command "A=..."`,
		"token":                           "use create, list or revoke",
		"token remove ci":                 `unknown command "remove"`,
		"token create ci":                 "--role is missing",
		"token create ci --role root":     "use admin, deployer or viewer",
		"token revoke Xhunter2":           "not a token's name",
		"apps --all=hunter2":              "unknown flag --all",
		"apps -eA=hunter2":                "unknown flag -e",
		"apps ---e=hunter2":               "a flag is malformed",
		"apps -o yaml":                    "use text or json",
		"apps -n Team":                    "cannot be a namespace",
		"apps -n":                         "--namespace needs a value",
		"status":                          "APP is missing",
		"status a b":                      "too many arguments",
		"status https://u:hunter2@host/a": "cannot be a name",
		"logs shop --build shop-1":        "--build=NAME",
		"logs shop --tail -1":             "from 0 up",
		"delete shop":                     "pass --yes",
		"apply":                           "-f is missing",
		"apply -f - -f -":                 "only once",
		"env st shop A=hunter2":           `unknown command "st"`,
		"env set A=hunter2":               "cannot be a name",
		"env set shop":                    "nothing to set",
		"env set shop A=1 hunter2":        `the 2nd variable has no "="`,
		"env set shop PORT=hunter2":       "PORT is set by Davit",
		"env unset shop A=hunter2":        "give only names",
		"deploy -e hunter2/x==":           "the 1st -e does not start with a variable's name",
		"deploy --doze-after 5":           "not a length of time",
		"deploy --dir ../up":              "leaves the source",
		"deploy . --ref main":             "--ref is for a git URL",
		"deploy https://u:hunter2@git.example/davit": "--name",
		"deploy https://u:hunter2@git.example":       "--name",
		"completion tcsh":                            "use bash, zsh, fish or powershell",
	} {
		t.Run(line, func(t *testing.T) {
			r := run(t.Context(), "", strings.Fields(line)...)
			r.want(t, 2, "", "Error: ", message, " --help`")
			if strings.Contains(r.stderr, "hunter2") || strings.Count(r.stderr, "\n") != 2 {
				t.Errorf("want two lines and no secret:\n%s", r.stderr)
			}
		})
	}
}

func TestAnEmptyListIsAnArrayAndSaysHowToBegin(t *testing.T) {
	standIn(t).Handle("GET /v1/namespaces/team/apps", reply[[]wire.App](nil))
	run(t.Context(), "", "apps", "-n", "team").want(t, 0, "", "`davit deploy DIR -n team`")
	run(t.Context(), "", "apps", "-n", "team", "-o", "json").want(t, 0, "[]\n")
}

func TestAServerCannotCommandTheTerminal(t *testing.T) {
	const text = "a\x1b[2J\u009b\rb"
	mux := standIn(t)
	mux.Handle("GET "+appsPath+"/shop", reply(wire.App{App: text, Problem: text}))
	mux.Handle("POST "+appsPath+"/shop/rollback", reply(wire.Event{Stage: text}, wire.Event{Note: text}, wire.Event{Error: &wire.Error{Message: text}}))

	run(t.Context(), "", "status", "shop").want(t, 0, "App:      ab\nProblem:  ab\n")
	run(t.Context(), "", "rollback", "shop").want(t, 1, "", "ab...\n", "Note: ab\n", "Error: ab\n")
	if r := run(t.Context(), "", "status", "shop", "-o", "json"); !strings.Contains(r.stdout, `"a\u001b[2J\u009b\rb"`) {
		t.Errorf("the JSON is not escaped: %q", r.stdout)
	}
}

func TestARemoteServerNeedsItsOwnToken(t *testing.T) {
	standIn(t)
	t.Setenv("DAVIT_TOKEN", "")
	run(t.Context(), "", "apps").want(t, 1, "", "DAVIT_SERVER is set and DAVIT_TOKEN is not")
}

func TestCompletionOffersNamesOrIsSilent(t *testing.T) {
	standIn(t).Handle("GET "+appsPath, reply([]wire.App{{App: "blog"}, {App: "shop"}, {App: "s$(id)"}}))
	run(t.Context(), "", "__complete", "status", "s").want(t, 0, "shop\n:4\n")
	t.Setenv("DAVIT_SERVER", "")
	run(t.Context(), "", "__complete", "status", "s").want(t, 0, ":4\n")
}

func TestApplyWaitsForEachAppInItsNamespace(t *testing.T) {
	mux := standIn(t)
	mux.Handle("POST /v1/namespaces/default/apply", reply([]wire.Applied{
		{Kind: "App", Name: "blog", Namespace: "default", Result: "created"},
		{Kind: "Namespace", Name: "team", Result: "created"},
		{Kind: "App", Name: "shop", Namespace: "team", Result: "created"},
	}))
	mux.Handle("GET "+appsPath+"/blog/progress", reply(wire.Event{Error: &wire.Error{Message: "the build failed"}}))
	mux.Handle("GET /v1/namespaces/team/apps/shop/progress", reply(wire.Event{Done: &wire.App{App: "shop", Release: "shop-v1"}}))

	run(t.Context(), "kind: App", "apply", "-f", "-").want(t, 1, `KIND       NAMESPACE  NAME  RESULT
App        default    blog  created
Namespace  -          team  created
App        team       shop  created
`, "the build failed", "shop serves shop-v1", "default/blog did not deploy")
	run(t.Context(), strings.Repeat("#", 4<<20+1), "apply", "-f", "-").want(t, 1, "", "over the limit of 4.0 MiB")
}

func TestPlanNeedsNoServerAndShowsNoValue(t *testing.T) {
	standIn(t)
	dir := testenv.Tree(t, map[string]string{"site/index.html": "hi", "site/davit.yaml": "build: {env: {KEY: hunter2}}"})
	r := run(t.Context(), "", "plan", dir, "--dir", "site/", "-o", "json")
	if r.status != 0 || !strings.Contains(r.stdout, `"framework": "static"`) || strings.Contains(r.stdout, "hunter2") {
		t.Errorf("got %+v", r)
	}
}
