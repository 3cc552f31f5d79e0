package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// ticksPerSecond is the unit of /proc's times on every Linux that Go supports.
const ticksPerSecond = 100

// usage is what a process holds and has used.
type usage struct {
	resident size
	cpu      time.Duration
}

func usageOf(pid int) (usage, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return usage{}, fmt.Errorf("this benchmark needs Linux: %w", err)
	}
	// proc_pid_stat(5) numbers the fields from 1, and the command's name ends the second.
	fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
	var user, system, pages int64
	_, err = fmt.Sscan(fields[14-3]+" "+fields[15-3]+" "+fields[24-3], &user, &system, &pages)
	return usage{resident: size(pages) * size(os.Getpagesize()), cpu: time.Duration(user+system) * time.Second / ticksPerSecond}, err
}

// idle leaves a process alone, and returns the most memory that it held and its share of a core.
func idle(pid int, period time.Duration) (size, percent, error) {
	time.Sleep(5 * time.Second) // for the work that follows a start
	first, err := usageOf(pid)
	last, most, began := first, first.resident, time.Now()
	for err == nil && time.Since(began) < period {
		time.Sleep(time.Second)
		last, err = usageOf(pid)
		most = max(most, last.resident)
	}
	return most, percent(100 * (last.cpu - first.cpu).Seconds() / time.Since(began).Seconds()), err
}
