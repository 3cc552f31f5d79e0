package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"davit.dev/davit/test/rig"
)

// heading is in the starter's server-rendered page, and in no static file.
const heading = "<h1"

// starter generates the TanStack Start starter with Nitro.
func (b *bench) starter(name string) (string, error) {
	return rig.TanStack(b.dir, name, "--deployment", "nitro")
}

// npm runs npm by hand in a project, with a package cache of that project's own, as Davit gives one.
func npm(dir string, args ...string) (elapsed, error) {
	r := rig.Command{Dir: dir, Args: append([]string{"npm"}, args...), Env: []string{
		"NPM_CONFIG_CACHE=" + dir + "-cache", "NPM_CONFIG_AUDIT=false", "NPM_CONFIG_FUND=false", "NPM_CONFIG_UPDATE_NOTIFIER=false",
	}}.Run()
	return elapsed(r.Took), r.Err()
}

// startByHand times node from exec to the starter's first whole page. Its environment is as bare as
// Davit's: extra certificates, for one, would slow it down.
func startByHand(dir string) (elapsed, error) {
	addr, err := rig.FreeAddress()
	if err != nil {
		return 0, err
	}
	host, port, _ := strings.Cut(addr, ":")
	cmd := exec.Command("node", filepath.Join(".output", "server", "index.mjs"))
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "NODE_ENV=production", "HOST=" + host, "PORT=" + port}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	server := rig.Server{Client: http.DefaultClient}
	for {
		err := fetchPage(&server, "http://"+addr, heading)
		if _, refused := errors.AsType[*net.OpError](err); !refused || time.Since(began) > time.Minute {
			return since(began), err
		}
		time.Sleep(time.Millisecond)
	}
}

// fetchPage fails unless the page has some text.
func fetchPage(server *rig.Server, url, text string) error {
	resp, err := server.Get(url)
	if err == nil && (resp.Status != http.StatusOK || !strings.Contains(resp.Body, text)) {
		err = fmt.Errorf("%s answered %d without %q: %.200s", url, resp.Status, text, resp.Body)
	}
	return err
}
