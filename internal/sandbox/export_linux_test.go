package sandbox

import (
	"errors"
	"slices"
)

// Throttled reports whether the kernel has held a box back for its CPU limit.
func Throttled(b *Box) bool {
	return slices.ContainsFunc(b.groups, func(g *group) bool { return readField("nr_throttled", g.dir, "cpu.stat") > 0 })
}

// ReclaimRegardless reclaims as if there were swap.
func ReclaimRegardless(b *Box) error { return b.reclaim() }

// ForbidMounts makes a host behave as in a container that allows no mount namespace.
func ForbidMounts(h *Host) { h.noMounts = errors.New("forbidden") }
