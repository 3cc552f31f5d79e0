package scale_test

import (
	"slices"
	"testing"
	"time"

	"davit.dev/davit/internal/scale"
)

func TestEvictTakesTheLeastRecentlyUsedOfTheDozing(t *testing.T) {
	for budget, want := range map[int64][]string{100: nil, 99: {"old"}, 80: {"old"}, 79: {"old", "new"}, 0: {"old", "new"}} {
		got := scale.Evict([]scale.Resident[string]{
			{Release: "new", Bytes: 30, Evictable: true, LastActive: time.Unix(3, 0)},
			{Release: "awake", Bytes: 50, LastActive: time.Unix(1, 0)},
			{Release: "old", Bytes: 20, Evictable: true, LastActive: time.Unix(2, 0)},
		}, budget)
		if !slices.Equal(got, want) {
			t.Errorf("within %d: got %v, want %v", budget, got, want)
		}
	}
}
