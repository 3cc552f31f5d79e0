package artifact

import (
	"os"

	"golang.org/x/sys/unix"
)

// manyFiles is where one flush of the whole file system, with others' writes, beats one for each file.
const manyFiles = 1000

func syncTree(dir string, files int) error {
	if files < manyFiles {
		return syncEach(dir)
	}
	return withFile(dir, func(f *os.File) error { return unix.Syncfs(int(f.Fd())) })
}
