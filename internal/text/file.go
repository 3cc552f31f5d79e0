package text

import (
	"fmt"
	"io"
	"io/fs"

	"github.com/dustin/go-humanize"

	"davit.dev/davit/internal/fault"
)

// ReadFile reads and decodes a regular file of at most limit bytes. Its errors name the file, and
// for a missing one match [fs.ErrNotExist].
func ReadFile(fsys fs.FS, name string, limit int64) (string, error) {
	// Opening a named pipe would block, so the kind of file is checked first.
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fault.Errorf(fault.Invalid, "%s is not a regular file; replace it with one", name)
	}
	f, err := fsys.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()

	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	if int64(len(data)) > limit {
		return "", fault.Errorf(fault.TooLarge, "%s is over the limit of %s; shorten it", name, humanize.IBytes(uint64(limit)))
	}
	s, err := Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}
