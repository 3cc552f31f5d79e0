package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// busyBytes allocated in a second make the server busy.
	busyBytes = 8 << 20
	// headroom is the least garbage that a busy server may make between collections.
	headroom = 96 << 20
	// quietSeconds after allocating at least burstBytes, the server gives back what it no longer needs.
	quietSeconds = 3
	burstBytes   = 32 << 20
)

// paceCollector trades memory for latency only while there is traffic. The heap is small, so Go's
// default collects five times a second under load, which sets the router's 99th percentile; and
// it takes many minutes to return what a burst has used. Setting GOGC turns this off.
func paceCollector(ctx context.Context) error {
	if os.Getenv("GOGC") != "" {
		<-ctx.Done()
		return nil
	}
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	var before, released uint64
	for quiet := 0; ; {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
		metrics.Read(samples)
		allocated, live := samples[0].Value.Uint64(), max(samples[1].Value.Uint64(), 4<<20)
		if quiet++; allocated-before >= busyBytes {
			quiet = 0
			debug.SetGCPercent(int(max(100, 100*headroom/live)))
		} else if quiet >= quietSeconds && allocated-released >= burstBytes {
			released = allocated
			debug.SetGCPercent(100)
			debug.FreeOSMemory()
		}
		before = allocated
	}
}
