package archive

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"syscall"
)

// Stamp returns a text that changes whenever [Packer.Pack] would write something else for these
// paths. It reads no file: it rests on the time of change, which no program can set.
func (p *Packer) Stamp(paths []string) (string, error) {
	sum := sha256.New()
	err := p.walk(paths, func(e Entry, dir *os.Root) error {
		fmt.Fprintf(sum, "%q %d %d %q\n", e.Path, e.Kind, e.Size, e.Target)
		if !e.Kind.Regular() {
			return nil
		}
		info, err := dir.Lstat(path.Base(e.Path))
		if err == nil {
			stat := info.Sys().(*syscall.Stat_t)
			fmt.Fprintln(sum, stat.Ino, changeTime(stat))
		}
		return err
	})
	return hex.EncodeToString(sum.Sum(nil)), err
}
