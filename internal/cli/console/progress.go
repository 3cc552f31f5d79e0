package console

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

const (
	frameInterval = 100 * time.Millisecond
	// detailInterval spaces a stage's details where each one takes a new line.
	detailInterval = 2 * time.Second
	spinner        = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
)

// Progress shows a run of stages, each with the time that it took. It is safe for concurrent use.
type Progress struct {
	console  *Console
	stop     chan struct{}
	animator sync.WaitGroup

	mu       sync.Mutex
	stage    string // Empty before the first stage and after the last.
	detail   string
	began    time.Time
	detailed time.Time
}

// Begin starts to show progress. The caller must call [Progress.End].
func (c *Console) Begin() *Progress {
	p := &Progress{console: c, stop: make(chan struct{})}
	if c.mode != Plain {
		p.animator.Go(p.animate)
	}
	return p
}

// Stage ends the current stage as a success, and begins the next.
func (p *Progress) Stage(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if name = Line(name); name == p.stage {
		return
	}
	p.endStage(true)
	p.stage, p.began, p.detailed = name, time.Now(), time.Now()
	if p.console.mode == Plain {
		fmt.Fprintf(p.console, "%s...\n", name)
	}
	p.draw()
}

// Detail says how far the current stage has come. The last one is kept beside its duration.
func (p *Progress) Detail(detail string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.detail = Line(detail)
	if p.console.mode == Plain && time.Since(p.detailed) >= detailInterval {
		p.detailed = time.Now()
		fmt.Fprintf(p.console, "%s: %s\n", p.stage, p.detail)
	}
}

// Note prints something that the user should know.
func (p *Progress) Note(note string) {
	fmt.Fprintln(p.console, p.console.paint(yellow, "Note:"), Printable(note))
}

// Output prints lines of a program's output, set apart so that none can pass for Davit's own.
func (p *Progress) Output(lines []string) {
	var b strings.Builder
	margin := p.console.paint(faint, "  |")
	for _, text := range lines {
		for line := range strings.SplitSeq(Printable(text), "\n") {
			fmt.Fprintln(&b, margin, line)
		}
	}
	fmt.Fprint(p.console, b.String())
}

// End ends the last stage, as a success if err is nil.
func (p *Progress) End(err error) {
	close(p.stop)
	p.animator.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endStage(err == nil)
}

func (p *Progress) endStage(ok bool) {
	if p.stage == "" {
		return
	}
	c := p.console
	c.setStatus("")
	mark, verdict := c.paint(green, "✓"), "done in"
	if !ok {
		mark, verdict = c.paint(red, "✗"), "stopped after"
	}
	if c.mode == Plain {
		fmt.Fprintf(c, "%s: %s %s\n", p.stage, verdict, p.measure())
	} else {
		fmt.Fprintln(c, mark, p.stage, c.paint(faint, p.measure()))
	}
	p.stage, p.detail = "", ""
}

func (p *Progress) measure() string {
	took := Duration(time.Since(p.began))
	if p.detail == "" {
		return took
	}
	return took + " (" + p.detail + ")"
}

func (p *Progress) animate() {
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	for {
		select {
		case <-p.stop:
			return
		case <-ticker.C:
			p.mu.Lock()
			p.draw()
			p.mu.Unlock()
		}
	}
}

func (p *Progress) draw() {
	if p.stage == "" {
		return
	}
	c, frames := p.console, []rune(spinner)
	frame := frames[int(time.Since(p.began)/frameInterval)%len(frames)]
	c.setStatus(c.paint(cyan, string(frame)) + " " + p.stage + " " + c.paint(faint, p.measure()))
}

// Duration returns d no more exactly than a person cares: 42ms, 3.2s or 1m5s.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
