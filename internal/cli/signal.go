package cli

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// interruptible returns a context that SIGINT or SIGTERM ends, for a command with something to do
// or say before it exits. A second signal ends the process at once. The caller must call release.
func interruptible(parent context.Context) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(parent)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	var watcher sync.WaitGroup
	watcher.Go(func() {
		<-signals
		cancel()
		if _, again := <-signals; again {
			os.Exit(exitFailed)
		}
	})
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		watcher.Wait()
	}
}
