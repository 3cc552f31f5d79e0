package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/wire"
)

const (
	releasesEach = 3
	// makers is how many apps are made at once.
	makers = 4
)

// fleet is a server whose apps all run one program, with the times that its work has taken.
type fleet struct {
	*platform
	apps           int
	program        string
	wakes, deploys []elapsed
}

func (f *fleet) String() string { return fmt.Sprint(f.apps, " apps") }

func appName(i int) string { return fmt.Sprintf("app-%04d", i) }

// populate makes every app, and leaves it asleep.
func (f *fleet) populate() error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(makers)
	var made atomic.Int64
	began := time.Now()
	for i := 0; i < f.apps && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if err := f.create(ctx, appName(i)); err != nil {
				return fmt.Errorf("make %s: %w", appName(i), err)
			}
			if n := int(made.Add(1)); n%50 == 0 || n == f.apps {
				progress("scale: made %d of %s in %s", n, f, since(began))
			}
			return nil
		})
	}
	return group.Wait()
}

// create deploys an app, and changes a variable for each further Release.
func (f *fleet) create(ctx context.Context, app string) error {
	if _, err := f.deployProgram(app, f.program, 1); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for i := range releasesEach - 1 {
		change := wire.EnvChange{Run: wire.Variables{Set: spec.Env{"ROUND": fmt.Sprint("round-", i)}}}
		if _, err := f.api.ChangeEnv(ctx, app, change, ignore); err != nil {
			return err
		}
	}
	releases, err := f.api.Releases(ctx, app)
	if err == nil && len(releases) != releasesEach {
		err = fmt.Errorf("it has %d Releases, and not %d", len(releases), releasesEach)
	}
	return errors.Join(err, f.sleep(app))
}

func (f *fleet) checkAsleep() error {
	apps, err := f.api.Apps(context.Background())
	asleep := 0
	for _, app := range apps {
		if app.State == "asleep" {
			asleep++
		}
	}
	if err == nil && asleep != f.apps {
		err = fmt.Errorf("only %d of %s are asleep", asleep, f)
	}
	return err
}

// restart times a start from exec to a ready admin address, and to a page of the newest app.
func (f *fleet) restart() (ready, serving elapsed, err error) {
	if err := f.Stop(); err != nil {
		return 0, 0, err
	}
	time.Sleep(time.Second) // The other server may have just started.
	app, began := appName(f.apps-1), time.Now()
	if err := f.Start(); err != nil {
		return 0, 0, err
	}
	ready = since(began)
	_, err = f.visit(app, replyBody())
	serving = since(began)
	return ready, serving, errors.Join(err, f.sleep(app))
}

// work wakes a sleeping app, deploys a changed source to it, and puts it back to sleep.
func (f *fleet) work(app string) error {
	time.Sleep(pause)
	woke, wakeErr := f.visit(app, replyBody())
	time.Sleep(pause)
	deployed, err := f.deployProgram(app, f.program, 2)
	f.wakes, f.deploys = append(f.wakes, woke), append(f.deploys, deployed)
	return errors.Join(wakeErr, err, f.sleep(app))
}
