package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

const (
	pidsController   = "pids"
	memoryController = "memory"
	cpuController    = "cpu"
)

// controllers has pids first, as a box's first cgroup is the one that tracks its processes.
func controllers() []string { return []string{pidsController, memoryController, cpuController} }

// hierarchy is one mounted tree of cgroups: that of v2, or one of the several of v1.
type hierarchy struct {
	v2          bool
	controllers []string // those of interest that it has
	mount       string
	own         string // the cgroup that the server was started in
	base        string // the parent of the boxes' cgroups, once claimed
	vacated     bool   // the server has moved out of own
}

func (h *hierarchy) has(controller string) bool { return slices.Contains(h.controllers, controller) }

func ownHierarchies() []*hierarchy {
	return findHierarchies(readText("/proc/self/cgroup"), readText("/proc/self/mountinfo"))
}

// findHierarchies returns the hierarchies that have a controller of interest, in the order of those.
func findHierarchies(membership, mountinfo string) []*hierarchy {
	var found []*hierarchy
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		names := strings.Split(fields[1], ",")
		h := locate(names[0], fields[2], mountinfo)
		if h == nil {
			continue
		}
		if h.v2 {
			names = strings.Fields(readText(h.own, "cgroup.controllers"))
		}
		h.controllers = slices.DeleteFunc(controllers(), func(c string) bool { return !slices.Contains(names, c) })
		if len(h.controllers) > 0 {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, func(a, b *hierarchy) int {
		return slices.Index(controllers(), a.controllers[0]) - slices.Index(controllers(), b.controllers[0])
	})
	return found
}

// locate finds a cgroup in the file system. Those of v2 are listed with no controller.
func locate(controller, cgroup, mountinfo string) *hierarchy {
	const rootField, pointField, typeField, optionsField = 3, 4, 0, 2
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	if !filepath.IsAbs(cgroup) || cgroup != filepath.Clean(cgroup) {
		return nil // outside the cgroup namespace
	}
	var last *hierarchy
	for line := range strings.Lines(mountinfo) {
		before, after, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(before), strings.Fields(after)
		if len(mount) <= pointField || len(system) <= optionsField {
			continue
		}
		v1 := system[typeField] == "cgroup" && slices.Contains(strings.Split(system[optionsField], ","), controller)
		v2 := system[typeField] == "cgroup2" && controller == ""
		if root, point := unescape(mount[rootField]), unescape(mount[pointField]); (v1 || v2) && within(cgroup, root) {
			last = &hierarchy{v2: v2, mount: point, own: filepath.Join(point, strings.TrimPrefix(cgroup, root))}
		}
	}
	return last
}
