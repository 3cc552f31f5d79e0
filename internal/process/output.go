package process

import (
	"io"
	"os"
	"syscall"
	"time"
)

// pipeCapacity is the most that an unprivileged process can make a pipe hold.
const pipeCapacity = 1 << 20

// output copies what a tree prints. It ignores errors of the destination: a tree that nobody
// read from would block.
type output struct {
	pipe *os.File
	done chan struct{}
}

func copyOutput(to io.Writer, pipe *os.File) *output {
	o := &output{pipe: pipe, done: make(chan struct{})}
	go func() {
		defer close(o.done)
		buf := make([]byte, 16<<10)
		for {
			n, err := pipe.Read(buf)
			if err != nil {
				o.drain(to, buf)
				return
			}
			_, _ = to.Write(buf[:n])
		}
	}()
	return o
}

// drain copies what the pipe holds now, and waits for no more.
func (o *output) drain(to io.Writer, buf []byte) {
	raw, err := o.pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for left := pipeCapacity; left > 0; {
			n, _ := syscall.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = to.Write(buf[:n])
			left -= n
		}
	})
}

// flush delivers all that has been written. It does not wait for the end of the pipe, which a
// process outside the tree may have been handed.
func (o *output) flush() {
	_ = o.pipe.SetReadDeadline(time.Now())
	<-o.done
	o.pipe.Close()
}
