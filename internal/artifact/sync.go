package artifact

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
)

// parallelSyncs lets the file system put many files in one write to its journal.
const parallelSyncs = 16

// syncEach flushes every file and directory under dir.
func syncEach(dir string) error {
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	err := filepath.WalkDir(dir, func(name string, d fs.DirEntry, err error) error {
		if err == nil && d.Type() != fs.ModeSymlink {
			// On macOS, File.Sync also empties the drive's cache, which is slow. Once, below, is enough.
			syncs.Go(func() error { return withFile(name, func(f *os.File) error { return syscall.Fsync(int(f.Fd())) }) })
		}
		return err
	})
	return errors.Join(err, syncs.Wait(), syncDir(dir))
}

func syncDir(dir string) error { return withFile(dir, (*os.File).Sync) }

func withFile(name string, use func(*os.File) error) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}
