package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"davit.dev/davit/internal/wire"
	"davit.dev/davit/test/rig"
)

const (
	firstDeploys = 3
	changes      = 7
	// settle lets what follows a deploy end, so that it is charged to neither side's next turn.
	settle = 5 * time.Second
)

// deploy times the TanStack starter from the command to its first page, in turns with the same by hand.
func deploy(b *bench) (err error) {
	server, err := b.server()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	var t trial
	var first, firstByHand []elapsed
	for i := range firstDeploys {
		t = trial{server: server, app: fmt.Sprint("shop", i)}
		if t.dir, err = b.starter(t.app); err != nil {
			return err
		}
		t.hand = t.dir + "-by-hand"
		t.err = os.CopyFS(t.hand, os.DirFS(t.dir))
		firstByHand = append(firstByHand, t.note(npm(t.hand, "install"))+t.buildAndStart())
		if first = append(first, t.live(heading, "deploy", t.dir)); t.err != nil {
			return t.err
		}
	}
	var changed, unchanged, variable, byHand []elapsed
	for i := range changes {
		text := fmt.Sprint("Change number ", i)
		t.edit(text)
		byHand = append(byHand, t.buildAndStart())
		changed = append(changed, t.live(text, "deploy", t.dir))
		unchanged = append(unchanged, t.live(text, "deploy", t.dir))
		before := t.newestBuild()
		variable = append(variable, t.live(text, "env", "set", t.app, fmt.Sprint("ROUND=", i)))
		if t.newestBuild() != before {
			t.err = errors.Join(t.err, errors.New("a change of environment made a Build"))
		}
		if t.err != nil {
			return t.err
		}
	}
	const against = "build and start by hand"
	report("First deploy", median(first), "install, "+against, median(firstByHand), within(1.2))
	report("One-line change", median(changed), against, median(byHand), within(1.25))
	report("Unchanged deploy", median(unchanged), against, median(byHand), within(0.1))
	report("Change of environment, with no Build", median(variable), against, median(byHand), goal{})
	return nil
}

// trial is one project, deployed from dir and built by hand in a copy. Its methods collect their errors.
type trial struct {
	server         *rig.Server
	app, dir, hand string
	err            error
}

func (t *trial) note(took elapsed, err error) elapsed {
	t.err = errors.Join(t.err, err)
	return took
}

func (t *trial) buildAndStart() elapsed {
	return t.note(npm(t.hand, "run", "build")) + t.note(startByHand(t.hand))
}

func (t *trial) live(text string, args ...string) elapsed {
	defer time.Sleep(settle)
	began := time.Now()
	err := errors.Join(t.server.Davit(args...).Err(), fetchPage(t.server, t.server.URL(t.app), text))
	return t.note(since(began), err)
}

var headingText = regexp.MustCompile(`(<h1[^>]*>)[^<]*`)

func (t *trial) edit(text string) {
	for _, dir := range []string{t.dir, t.hand} {
		route := filepath.Join(dir, "src", "routes", "index.tsx")
		data, err := os.ReadFile(route)
		t.err = errors.Join(t.err, err, os.WriteFile(route, headingText.ReplaceAll(data, []byte("${1}"+text)), 0o644))
	}
}

func (t *trial) newestBuild() string {
	builds, err := rig.JSON[[]wire.Build](t.server.Davit("builds", t.app, "-o", "json"))
	if t.err = errors.Join(t.err, err); len(builds) == 0 {
		return ""
	}
	return builds[0].Build
}
