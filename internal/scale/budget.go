package scale

import (
	"slices"
	"time"
)

// Resident is the memory that one Release's instances hold.
type Resident[T any] struct {
	Release T
	Bytes   int64
	// Evictable is set if all of them are dozing.
	Evictable  bool
	LastActive time.Time
}

// Evict returns the Releases to put to sleep so that the rest fit the budget: the dozing ones,
// least recently used first. Those that are awake count towards the budget, and are never chosen.
func Evict[T any](residents []Resident[T], budget int64) (evicted []T) {
	for _, r := range residents {
		budget -= r.Bytes
	}
	slices.SortFunc(residents, func(a, b Resident[T]) int { return a.LastActive.Compare(b.LastActive) })
	for _, r := range residents {
		if budget < 0 && r.Evictable {
			evicted, budget = append(evicted, r.Release), budget+r.Bytes
		}
	}
	return evicted
}
