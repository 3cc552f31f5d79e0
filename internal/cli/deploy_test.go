package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/logs"
	"davit.dev/davit/internal/source"
	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/wire"
)

const gitURL = "https://git.example/team/shop.git"

// acceptDeploys has every deploy succeed, with the app's name as its URL, and returns their requests.
func acceptDeploys(t *testing.T, mux *http.ServeMux) <-chan wire.Deploy {
	requests := make(chan wire.Deploy, 16)
	mux.HandleFunc("POST "+appsPath+"/{app}/deploy", func(w http.ResponseWriter, r *http.Request) {
		var request wire.Deploy
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			t.Error(err)
		}
		requests <- request
		reply(wire.Event{Stage: "Building"}, wire.Event{Log: []logs.Line{{Text: "compiled"}}},
			wire.Event{Done: &wire.App{URL: r.PathValue("app")}})(w, r)
	})
	return requests
}

// acceptUploads lists the sources of one store, and puts uploads in another or the same.
func acceptUploads(t *testing.T, mux *http.ServeMux, listed, filled source.Store) {
	mux.HandleFunc("GET "+appsPath+"/shop/source", func(w http.ResponseWriter, r *http.Request) {
		index, err := listed.Latest()
		if err != nil {
			t.Error(err)
		}
		reply(index)(w, r)
	})
	mux.HandleFunc("POST "+appsPath+"/shop/source", func(w http.ResponseWriter, r *http.Request) {
		digest, err := filled.Put(r.Context(), r.Body, r.URL.Query().Get("base"))
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			reply(wire.Error{Reason: fault.Reason(err), Message: err.Error()})(w, r)
			return
		}
		reply(wire.Upload{Digest: digest})(w, r)
	})
}

func TestDeployUploadsOnlyWhatTheServerLacks(t *testing.T) {
	store := source.Store{Dir: t.TempDir()}
	mux := standIn(t)
	acceptUploads(t, mux, store, store)
	requests := acceptDeploys(t, mux)
	dir := testenv.Tree(t, map[string]string{"index.html": "one", "about.html": "us", ".env": "A=1"})
	deploy := func(stderr ...string) {
		t.Helper()
		run(t.Context(), "", "deploy", dir, "--name", "shop").want(t, 0, "shop\n", stderr...)
		if tree, err := source.Scan(dir); err != nil || t.Failed() || (<-requests).Upload != tree.Index.Digest() {
			t.Fatalf("the deploy is not of the directory's files (%v)", err)
		}
	}

	deploy("--env-file", "(2 files, 5 B)", "| compiled\n", "Building: done in ")
	deploy("nothing to upload")
	testenv.Write(t, dir, map[string]string{"index.html": "two"})
	deploy("(1 file, 3 B)")

	mux = standIn(t)
	acceptUploads(t, mux, store, source.Store{Dir: t.TempDir()})
	requests = acceptDeploys(t, mux)
	testenv.Write(t, dir, map[string]string{"index.html": "three"})
	deploy("(2 files, 7 B)")
}

func TestDeployRefusesABadSourceBeforeCallingTheServer(t *testing.T) {
	standIn(t)
	dir := testenv.Tree(t, map[string]string{"web/davit.yaml": "\nbiuld: {}", "data/admin-token": "key"})
	t.Chdir(dir)
	for line, message := range map[string]string{
		"web":                  "davit.yaml:2",
		". --dir api":          "no files in api",
		"api":                  "cannot read api",
		"web/davit.yaml":       "not a directory",
		". --data data":        "holds the data directory",
		". --env-file missing": "cannot read missing",
	} {
		run(t.Context(), "", strings.Fields("deploy "+line)...).want(t, 1, "", message)
	}
}

func TestDeploySendsValuesAsTheyAre(t *testing.T) {
	requests := acceptDeploys(t, standIn(t))
	t.Setenv("INHERITED", "two\nlines")
	file := filepath.Join(testenv.Tree(t, map[string]string{"vars": "\ufeffA=file\r\nB=$HOME#1\r\n"}), "vars")

	run(t.Context(), "", "deploy", gitURL, "-e", `A=x,"y"=z`, "-e", "INHERITED", "-e", "EMPTY=", "--env-file", file,
		"--build-env", "C=3", "--sleep-after", "0").want(t, 0, "shop\n")
	if t.Failed() {
		return
	}
	got := <-requests
	want := spec.Env{"A": `x,"y"=z`, "B": "$HOME#1", "INHERITED": "two\nlines", "EMPTY": ""}
	if !maps.Equal(got.Env.Run.Set, want) || got.Env.Build.Set["C"] != "3" || got.SleepAfter != "0s" || got.DozeAfter != "" || got.GitURL != gitURL {
		t.Errorf("sent %+v", got)
	}
}

func TestTheDefaultNameIsMadeValid(t *testing.T) {
	acceptDeploys(t, standIn(t))
	for name, args := range map[string][]string{
		"my-shop":               {"git@git.example:My_Shop.git"},
		"shop":                  {"https://u:p@git.example/team/shop.git/"},
		"cafe-strasse":          {gitURL, "--dir", "apps/--Café  Straße!/"},
		strings.Repeat("a", 39): {gitURL, "--dir", strings.Repeat("a", 39) + ".b"},
	} {
		run(t.Context(), "", append([]string{"deploy"}, args...)...).want(t, 0, name+"\n")
	}
	run(t.Context(), "", "deploy", gitURL, "--dir", "商店").want(t, 2, "", "--name")
}

func TestAnInterruptedDeploySaysHowToCancel(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	standIn(t).HandleFunc("POST "+appsPath+"/shop/deploy", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice a closed connection.
		interrupt()
		<-r.Context().Done()
	})
	run(ctx, "", "deploy", gitURL).want(t, 1, "", "the deploy goes on", "`davit cancel shop`")
}
