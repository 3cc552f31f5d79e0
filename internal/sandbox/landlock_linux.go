package sandbox

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// landlockABI is the kernel's version of Landlock, or 0 if it has none.
type landlockABI int

// The versions that brought what this package uses.
const (
	abiRefer    landlockABI = 2
	abiTruncate landlockABI = 3
	abiIoctl    landlockABI = 5
	abiScopes   landlockABI = 6
)

// access is a set of Landlock's rights to files.
type access uint64

const (
	readAccess access = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR

	deviceAccess access = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV

	writeAccess = readAccess | deviceAccess | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE |
		unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_SYM |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO

	// fileAccess is all that a rule may grant on something other than a directory.
	fileAccess = deviceAccess | unix.LANDLOCK_ACCESS_FS_EXECUTE
)

func probeLandlock() landlockABI {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return landlockABI(version)
}

// handled returns the rights that are denied unless granted.
func (abi landlockABI) handled() access {
	all := writeAccess | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK
	if abi < abiIoctl {
		all &^= unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	}
	if abi < abiTruncate {
		all &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi < abiRefer {
		all &^= unix.LANDLOCK_ACCESS_FS_REFER
	}
	return all
}

// ruleset is a Landlock domain in the making. Without Landlock it is nil, and does nothing.
type ruleset struct {
	fd      uintptr
	handled access
}

func newRuleset(abi landlockABI) (*ruleset, error) {
	if abi == 0 {
		return nil, nil
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: uint64(abi.handled())}
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("make a Landlock ruleset: %w", errno)
	}
	return &ruleset{fd: fd, handled: abi.handled()}, nil
}

// allow passes over a path that has gone, is a link, or is closed to the server itself.
func (r *ruleset) allow(grants ...grant) error {
	if r == nil {
		return nil
	}
	for _, g := range grants {
		err := r.add(g)
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.EACCES) {
			return fmt.Errorf("allow %s: %w", g.path, err)
		}
	}
	return nil
}

func (r *ruleset) add(g grant) error {
	fd, err := openExactly(unix.AT_FDCWD, g.path)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	rights := g.access & r.handled
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileAccess
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: uint64(rights), Parent_fd: int32(fd)}
	_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, r.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// enforce restricts the calling thread, and no other.
func (r *ruleset) enforce() error {
	if r == nil {
		return nil
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, r.fd, 0, 0); errno != 0 {
		return fmt.Errorf("enforce the Landlock rules: %w", errno)
	}
	return nil
}

func (r *ruleset) close() {
	if r != nil {
		closeFD(int(r.fd))
	}
}
