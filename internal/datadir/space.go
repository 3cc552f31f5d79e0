package datadir

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"davit.dev/davit/internal/fault"
)

// Reserve is the disk space, in bytes, that is kept for the control plane. Below it no upload or
// build begins, so that apps can still be deleted.
const Reserve = 512 << 20

// Free returns the bytes that are free on the directory's disk.
func (d Dir) Free() (uint64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(string(d), &stat); err != nil {
		return 0, fmt.Errorf("measure the disk of %s: %w", d, err)
	}
	return stat.Bavail * uint64(stat.Bsize), nil
}

// CheckSpace reports whether the disk has more free than the [Reserve].
func (d Dir) CheckSpace() error {
	free, err := d.Free()
	if err == nil && free < Reserve {
		return fault.Errorf("DiskFull", "the server's disk has %s free and Davit keeps %s in reserve; free some space or delete apps, then deploy again",
			humanize.IBytes(free), humanize.IBytes(Reserve))
	}
	return err
}
