package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const accounts = "/etc/passwd"

// showAccount adds the box's user to the accounts that its mount namespace shows. Without an entry
// ssh, whoami and Node's os.userInfo fail. The copy lives in scratch, which must be the box's own.
func showAccount(user User, scratch string) error {
	system, err := os.ReadFile(accounts)
	if errors.Is(err, fs.ErrNotExist) || user == self() {
		return nil
	} else if err != nil {
		return err
	}
	file := filepath.Join(scratch, "passwd")
	entries := fmt.Appendf(bytes.TrimRight(system, "\n"), "\ndavit-app:x:%d:%d::/tmp:/bin/sh\n", user.UID, user.GID)
	if err := os.WriteFile(file, entries, 0o644); err != nil {
		return err
	}
	return errors.Join(unix.Mount(file, accounts, "", unix.MS_BIND, ""), os.Remove(file))
}
