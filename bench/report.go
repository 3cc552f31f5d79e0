package main

import (
	"fmt"
	"slices"
	"time"
)

// quantity is a figure with a unit.
type quantity interface {
	~int64 | ~float64
	fmt.Stringer
}

type elapsed time.Duration

func (e elapsed) String() string {
	if d := time.Duration(e); d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", time.Duration(e).Seconds())
}

func since(t time.Time) elapsed { return elapsed(time.Since(t)) }

type size int64

const mebibyte size = 1 << 20

func (s size) String() string { return fmt.Sprintf("%d MiB", s/mebibyte) }

// percent is a share of one core.
type percent float64

func (p percent) String() string { return fmt.Sprintf("%.1f%%", float64(p)) }

// rate is requests a second.
type rate float64

func (r rate) String() string { return fmt.Sprintf("%.0f requests/s", float64(r)) }

func median[T quantity](samples []T) T { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

// goal is what a figure should be. The zero value has no target.
type goal struct {
	text string
	met  func(figure, ratio float64) bool
}

func atMost[T quantity](limit T) goal {
	return goal{"at most " + limit.String(), func(figure, _ float64) bool { return figure <= float64(limit) }}
}

func within(times float64) goal {
	return goal{fmt.Sprintf("at most %g times", times), func(_, ratio float64) bool { return ratio <= times }}
}

func atLeast(times float64) goal {
	return goal{fmt.Sprintf("at least %g times", times), func(_, ratio float64) bool { return ratio >= times }}
}

func sooner(times float64) goal {
	return goal{fmt.Sprintf("at most %g times (%g times sooner)", 1/times, times), within(1 / times).met}
}

// report prints a row of the table.
func report[T quantity](measure string, figure T, against string, reference T, g goal) {
	ratio, verdict := float64(figure)/float64(reference), ""
	if g.met != nil {
		if verdict = "**miss**"; g.met(float64(figure), ratio) {
			verdict = "met"
		}
	}
	fmt.Printf("| %s | %s | %s, %s | %.3g | %s | %s |\n", measure, figure, reference, against, ratio, g.text, verdict)
}
