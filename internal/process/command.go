package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"davit.dev/davit/internal/fault"
)

// Command is a program to run. Its standard input is empty.
type Command struct {
	// Args[0] is looked up on the PATH of Env, never on the server's. If it has a slash, it is a
	// path, absolute or relative to Dir.
	Args []string
	// Dir is the working directory. Unset, it is the server's.
	Dir string
	// Env is the whole environment, as NAME=VALUE. The last value of a repeated name counts.
	Env []string
	// Output receives standard output and standard error, in the order written. Nil discards them.
	Output io.Writer
}

func (c Command) start(marker string) (*os.Process, *output, error) {
	program, err := c.program()
	if err != nil {
		return nil, nil, err
	}
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, c.explain(err)
	}
	defer null.Close()
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, c.explain(err)
	}
	defer w.Close()
	first, err := fork(program, c.Args, &os.ProcAttr{
		Dir:   c.Dir,
		Env:   c.environment(marker),
		Files: []*os.File{null, w, w},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		r.Close()
		return nil, nil, c.explain(err)
	}
	return first, copyOutput(cmp.Or(c.Output, io.Discard), r), nil
}

// fork waits out ETXTBSY: a program that the server has just written stays open for writing in any
// other child that is between its fork and its exec.
func fork(program string, args []string, attr *os.ProcAttr) (*os.Process, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		p, err := os.StartProcess(program, args, attr)
		if !errors.Is(err, syscall.ETXTBSY) || pause > time.Second {
			return p, err
		}
		time.Sleep(pause)
	}
}

// program returns the path to execute, as seen from c.Dir.
func (c Command) program() (string, error) {
	if len(c.Args) == 0 || c.Args[0] == "" {
		return "", fault.Errorf(fault.Invalid, "the command is empty; name a program to run")
	}
	dir, name := cmp.Or(c.Dir, "."), c.Args[0]
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fault.Errorf(fault.NotFound, "cannot run %q: there is no directory %s; check the working directory", name, dir)
	}
	stat := func(path string) (os.FileInfo, error) {
		if !strings.HasPrefix(path, "/") {
			path = dir + "/" + path
		}
		return os.Stat(path)
	}
	if strings.Contains(name, "/") {
		if _, err := stat(name); errors.Is(err, os.ErrNotExist) {
			return "", fault.Errorf(fault.NotFound, "cannot run %q: there is no such file; check the command", name)
		}
		return name, nil
	}
	var search string
	for _, entry := range c.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for entry := range strings.SplitSeq(search, ":") {
		path := entry + "/" + name
		if info, err := stat(path); entry != "" && err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return path, nil
		}
	}
	return "", fault.Errorf(fault.NotFound, "cannot run %q: it is not on PATH; install it, or check the command", name)
}

// environment keeps one value for each name, as programs disagree on which of two counts.
func (c Command) environment(marker string) []string {
	env := []string{treeVariable + "=" + marker}
	index := map[string]int{}
	for _, entry := range c.Env {
		name, _, _ := strings.Cut(entry, "=")
		if i, repeated := index[name]; repeated {
			env[i] = entry
		} else if name != treeVariable {
			index[name] = len(env)
			env = append(env, entry)
		}
	}
	return env
}

// explain tells the failures to start that a person must fix from a passing lack of resources.
func (c Command) explain(err error) error {
	var problem string
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.EACCES:
		problem = "permission is denied; make it executable with chmod +x"
	case syscall.ENOENT:
		problem = "its interpreter is missing; check its #! line and that its lines end in LF, or build it for this system"
	case syscall.ENOEXEC:
		problem = "it is not a program for this machine; build it for this platform, or begin a script with #!/bin/sh"
	case syscall.E2BIG:
		problem = "its arguments and variables are over the system's limit; move the large ones to files"
	case syscall.EINVAL:
		problem = "an argument or variable has a NUL byte; remove it"
	default:
		return fmt.Errorf("cannot run %q: %w", c.Args[0], err)
	}
	return fault.Errorf(fault.Invalid, "cannot run %q: %s", c.Args[0], problem)
}
