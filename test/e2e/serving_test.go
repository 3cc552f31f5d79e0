//go:build e2e

package e2e_test

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"davit.dev/davit/internal/testenv"
)

func TestIdleAppSleepsAndABurstWakesItOnce(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"), "--sleep-after", "300ms")
	p.awaitState("web", "asleep")
	p.deploy("web", nodeApp(t, "one"), "--sleep-after", "1h")
	p.awaitState("web", "asleep")

	var wg sync.WaitGroup
	for range 40 {
		wg.Go(func() {
			if resp, err := p.Get(p.URL("web")); err != nil || resp.Body != "one" {
				t.Errorf("got %+v, %v", resp, err)
			}
		})
	}
	wg.Wait()
	equal(t, "starts", strings.Count(p.ok("logs", "web").Stdout, "starting one"), 2)

	pid := p.pid("web", "/pid")
	p.ok("sleep", "web")
	equal(t, "process after sleep", processState(pid), "")
	equal(t, "state", p.status("web").State, "asleep")
	p.ok("wake", "web")
	equal(t, "state", p.status("web").State, "awake")
	p.kubectlOK("", "wait", "app/web", "--for=jsonpath={.status.state}=awake")
}

func TestCrashedAppIsRestarted(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"))
	pid := p.pid("web", "/pid")
	p.get("web", "/log?text=last+words")
	p.get("web", "/exit")
	testenv.Eventually(t, "it has started again", func() bool { return strings.Count(p.ok("logs", "web").Stdout, "starting one") == 2 })
	if p.pid("web", "/pid") == pid {
		t.Error("the same process answered")
	}
	contains(t, p.status("web").Problem, "exited with status 7", "last words")
}

// hold opens a response that stays open until finish is called, which returns the rest of it.
func (p *platform) hold(app string) (pid int, finish func() string) {
	p.t.Helper()
	resp, err := p.Client.Get(p.URL(app) + "/hold")
	check(p.t, err)
	p.t.Cleanup(func() { resp.Body.Close() })
	equal(p.t, "status", resp.StatusCode, http.StatusOK)
	body := bufio.NewReader(resp.Body)
	line, err := body.ReadString('\n')
	check(p.t, err)
	pid, err = strconv.Atoi(strings.TrimSpace(line))
	check(p.t, err)
	return pid, func() string {
		check(p.t, syscall.Kill(pid, syscall.SIGUSR2))
		rest, err := io.ReadAll(body)
		check(p.t, err)
		return string(rest)
	}
}

func TestDeployDrainsTheOldRelease(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one", files{"davit.yaml": "run: {stopTimeout: 5m}"}))
	pid, finish := p.hold("web")
	p.deploy("web", nodeApp(t, "two"))
	equal(t, "a new request", p.get("web", "/"), "two")
	equal(t, "the open request", finish(), "finished by one")
	awaitExit(t, pid)
}

func TestLogsFollow(t *testing.T) {
	p := up(t)
	p.deploy("web", nodeApp(t, "one"))
	p.get("web", "/log?text=first")
	testenv.Eventually(t, "the line is logged", func() bool { return strings.Contains(p.ok("logs", "web", "--tail", "1").Stdout, "first") })
	lacks(t, p.ok("logs", "web", "--tail", "1").Stdout, "starting")

	token, err := p.Token()
	check(t, err)
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+p.Admin+"/v1/namespaces/default/apps/web/logs?follow=true", nil)
	check(t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	defer resp.Body.Close()
	p.get("web", "/log?text=second")
	for lines := bufio.NewScanner(resp.Body); !strings.Contains(lines.Text(), "second"); {
		if !lines.Scan() {
			t.Fatal("the log ended")
		}
	}
}
