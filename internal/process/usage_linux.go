package process

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

func memory(members []proc) int64 {
	var total int64
	for _, p := range members {
		rollup, _ := os.ReadFile(procPath(p.pid, "smaps_rollup"))
		if _, rest, ok := strings.Cut(string(rollup), "\nPss:"); ok {
			number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			kib, _ := strconv.ParseInt(number, 10, 64)
			total += kib << 10
		} else if s, err := readStat(p.pid); err == nil {
			total += int64(s.number(statResident)) * int64(os.Getpagesize())
		}
	}
	return total
}

func ports(members []proc) []int {
	open := map[string]bool{}
	for _, p := range members {
		fds, _ := list(procPath(p.pid, "fd"))
		for _, fd := range fds {
			if target, err := os.Readlink(procPath(p.pid, "fd/"+fd)); err == nil {
				open[target] = true
			}
		}
	}
	const address, state, inode, listening = 1, 3, 9, "0A"
	var found []int
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile("/proc/self/net/" + name)
		for row := range strings.Lines(string(table)) {
			fields := strings.Fields(row)
			if len(fields) <= inode || fields[state] != listening || !open["socket:["+fields[inode]+"]"] {
				continue
			}
			_, hex, _ := strings.Cut(fields[address], ":")
			if port, err := strconv.ParseUint(hex, 16, 16); err == nil {
				found = append(found, int(port))
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
