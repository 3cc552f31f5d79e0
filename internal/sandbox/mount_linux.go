package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// sharedMemorySize bounds a box's /dev/shm.
const sharedMemorySize = "256m"

func probeMounts() error {
	if os.Geteuid() != 0 {
		return errors.New("only root can mount one, so apps must use $TMPDIR; run the server as root")
	}
	err := onSpareThread(func() error {
		if err := unshareMounts(); err != nil {
			return err
		}
		for _, s := range []*step{{kind: cover}, {kind: bindRead, source: "/dev/null"}} {
			fd, err := s.detached()
			if err != nil {
				return err
			}
			closeFD(fd)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("this host allows no mount namespace (%w), so apps must use $TMPDIR; "+
			"use Linux 5.12 or later, and give the server CAP_SYS_ADMIN", err)
	}
	return nil
}

// unshareMounts gives the calling thread a namespace from which no mount reaches the host.
func unshareMounts() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	return unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
}

// mount moves the calling thread to a new mount namespace that shows the view.
func (v *view) mount() error {
	plan, err := layout(v.root, place{})
	if err != nil {
		return err
	}
	if err := unshareMounts(); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	mounts := detachedMounts{}
	defer mounts.close()
	if err := mounts.prepare(plan); err != nil {
		return err
	}
	if err := mounts.apply(plan, unix.AT_FDCWD); err != nil {
		return err
	}
	if v.sharedMemory == "" {
		return nil
	}
	if err := unix.Mount("tmpfs", v.sharedMemory, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777,size="+sharedMemorySize); err != nil {
		return fmt.Errorf("mount %s: %w", v.sharedMemory, err)
	}
	return showAccount(v.user, v.sharedMemory)
}

// detachedMounts holds the mount of each step. All are made first, as one may cover another's
// source, and are then placed by handle, so that no link of the app's can redirect them.
type detachedMounts map[*step]int

func (m detachedMounts) prepare(s *step) error {
	if s.kind != pass && s.kind != symlink {
		fd, err := s.detached()
		if errors.Is(err, unix.ENOENT) {
			return nil // deleted since the box was made
		} else if err != nil {
			return fmt.Errorf("prepare a mount for %s: %w", s.path, err)
		}
		m[s] = fd
	}
	for _, next := range s.then {
		if err := m.prepare(next); err != nil {
			return err
		}
	}
	return nil
}

func (m detachedMounts) apply(s *step, parent int) error {
	name := filepath.Base(s.path)
	fd, mounted := m[s]
	var err error
	if s.create {
		err = s.createIn(parent, name)
	}
	switch {
	case err != nil:
	case mounted:
		err = unix.MoveMount(fd, "", parent, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
	case s.kind != pass:
		return nil
	default:
		if fd, err = openExactly(parent, name); err == nil {
			defer closeFD(fd)
		}
	}
	if errors.Is(err, unix.ENOENT) && !s.create {
		return nil // there is nothing left to hide
	} else if err != nil {
		return fmt.Errorf("mount %s: %w", s.path, err)
	}
	for _, next := range s.then {
		if err := m.apply(next, fd); err != nil {
			return err
		}
	}
	return nil
}

func (m detachedMounts) close() {
	for _, fd := range m {
		closeFD(fd)
	}
}

// createIn makes the step's entry. In the app's /tmp, an earlier start or the app may have left one.
func (s *step) createIn(parent int, name string) error {
	kind := uint32(unix.S_IFREG)
	create := func() error { return unix.Mknodat(parent, name, unix.S_IFREG|0o644, 0) }
	if s.kind == symlink {
		kind, create = unix.S_IFLNK, func() error { return unix.Symlinkat(s.source, parent, name) }
	} else if s.dir {
		kind, create = unix.S_IFDIR, func() error { return unix.Mkdirat(parent, name, 0o755) }
	}
	var stat unix.Stat_t
	if unix.Fstatat(parent, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && (stat.Mode&unix.S_IFMT != kind || s.kind == symlink) {
		_ = unix.Unlinkat(parent, name, 0) // if it stays, the mount on it fails
	}
	if err := create(); !errors.Is(err, unix.EEXIST) {
		return err
	}
	return nil
}

// detached returns the step's mount, not yet attached anywhere.
func (s *step) detached() (int, error) {
	if s.kind == cover {
		return emptyMount()
	}
	source, err := openExactly(unix.AT_FDCWD, s.source)
	if err != nil {
		return -1, err
	}
	defer closeFD(source)
	fd, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil || s.kind != bindRead {
		return fd, err
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NODEV}
	if err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, readOnly); err != nil {
		closeFD(fd)
		return -1, err
	}
	return fd, nil
}

func emptyMount() (int, error) {
	config, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, err
	}
	defer closeFD(config)
	err = errors.Join(unix.FsconfigSetString(config, "mode", "755"), unix.FsconfigSetString(config, "size", "1m"), unix.FsconfigCreate(config))
	if err != nil {
		return -1, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}
