package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"davit.dev/davit/test/rig"
)

const (
	starts     = 7
	idlePeriod = 30 * time.Second
)

// startup times "davit up" from exec to a ready admin address, and then watches it idle. The floor
// is the embedded API server with no resources, controllers or router.
func startup(b *bench) error {
	floor, err := b.compile("bareapi")
	if err != nil {
		return err
	}
	var ours, bare [2][]elapsed // a first start, and a restart
	var oursIdle, bareIdle resting
	for round := range starts {
		server, err := b.server()
		if err != nil {
			return err
		}
		for restart := range 2 {
			if last := round == starts-1 && restart == 1; last {
				oursIdle.period, bareIdle.period = idlePeriod, idlePeriod
			}
			took, err := startDavit(server, &oursIdle)
			bareTook, bareErr := startBare(floor, filepath.Join(server.Dir, "bare"), &bareIdle)
			if err := errors.Join(err, bareErr); err != nil {
				return err
			}
			ours[restart], bare[restart] = append(ours[restart], took), append(bare[restart], bareTook)
		}
	}
	const against = "the API server alone"
	report("First start to ready", median(ours[0]), against, median(bare[0]), atMost(elapsed(time.Second)))
	report("Restart to ready", median(ours[1]), against, median(bare[1]), atMost(elapsed(time.Second)))
	report("Resident memory, idle", oursIdle.memory, against, bareIdle.memory, atMost(150*mebibyte))
	report("CPU, idle", oursIdle.cpu, against, bareIdle.cpu, goal{})
	return nil
}

// resting is a process's cost while idle. It is measured only if period is set.
type resting struct {
	period time.Duration
	memory size
	cpu    percent
}

func (r *resting) measure(pid int) (err error) {
	if r.period > 0 {
		r.memory, r.cpu, err = idle(pid, r.period)
	}
	return err
}

func startDavit(server *rig.Server, rest *resting) (elapsed, error) {
	began := time.Now()
	if err := server.Start(); err != nil {
		return 0, err
	}
	took := since(began)
	return took, errors.Join(rest.measure(server.PID()), server.Stop())
}

func startBare(binary, dir string, rest *resting) (elapsed, error) {
	cmd := exec.Command(binary, dir)
	out, err := cmd.StdoutPipe()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	if !bufio.NewScanner(out).Scan() {
		return 0, fmt.Errorf("the bare API server ended: %w", cmd.Wait())
	}
	took := since(began)
	return took, errors.Join(rest.measure(cmd.Process.Pid), cmd.Process.Signal(os.Interrupt), cmd.Wait())
}
