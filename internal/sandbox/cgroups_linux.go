package sandbox

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

const delegationAdvice = "run the server as a systemd service with Delegate=yes, or under systemd-run --scope -p Delegate=yes"

// cgroups is the hierarchies in which the server can make cgroups beneath its own.
type cgroups struct {
	usable []*hierarchy
	lacks  map[string]error // by controller
}

func probeCgroups(found []*hierarchy) *cgroups {
	c := &cgroups{usable: found, lacks: map[string]error{}}
	c.keep((*hierarchy).check)
	return c
}

// claim makes the parent of the boxes' cgroups. Where that fails, the server does without.
func (c *cgroups) claim(name string) {
	c.keep(func(h *hierarchy) error { return h.claim(name) })
}

func (c *cgroups) keep(try func(*hierarchy) error) {
	c.usable = slices.DeleteFunc(c.usable, func(h *hierarchy) bool {
		err := try(h)
		for _, controller := range h.controllers {
			c.lacks[controller] = err
		}
		return err != nil
	})
}

func (c *cgroups) protection(name, controller string) Protection {
	for _, h := range c.usable {
		if !h.has(controller) {
			continue
		}
		if h.v2 {
			return protection(name, "cgroup v2 enforces the limit", nil)
		}
		return protection(name, "cgroup v1 enforces the limit", nil)
	}
	if lack := c.lacks[controller]; lack != nil {
		return protection(name, "", lack)
	}
	return Protection{Name: name, Detail: fmt.Sprintf("the server's cgroup has no %s controller; %s", controller, delegationAdvice)}
}

// create makes a box's cgroups: one to track its processes, and others only as its limits need.
func (c *cgroups) create(name string, limits Limits) ([]*group, error) {
	var groups []*group
	for i, h := range c.usable {
		g := newGroup(h, name, limits)
		if i > 0 && g.limits == (Limits{}) {
			continue
		}
		groups = append(groups, g)
		if err := errors.Join(makeCgroup(g.dir), g.limit()); err != nil {
			return nil, errors.Join(err, removeGroups(groups))
		}
	}
	return groups, nil
}

func removeGroups(groups []*group) error {
	var err error
	for _, g := range groups {
		err = errors.Join(err, removeCgroup(g.dir))
	}
	return err
}

// check says, without changing anything, why the hierarchy cannot be used.
func (h *hierarchy) check() error {
	if h.v2 {
		return h.checkDelegated()
	}
	if !writable(h.own) || !writable(h.own, "tasks") {
		return fmt.Errorf("the server may not make cgroups in %s; run it as root, with /sys/fs/cgroup writable", h.own)
	}
	return nil
}

func writable(elem ...string) bool { return unix.Access(filepath.Join(elem...), unix.W_OK) == nil }

func (h *hierarchy) claim(name string) error {
	h.base = filepath.Join(h.own, name)
	_ = removeCgroup(h.base) // what cannot be killed must not keep the server from starting
	err := makeCgroup(h.base)
	if err == nil && h.v2 {
		err = errors.Join(checkCloneInto(h.base), h.distribute())
	}
	if err != nil {
		_ = h.release()
		return fmt.Errorf("the server cannot set up cgroups in %s (%w); %s", h.own, err, delegationAdvice)
	}
	return nil
}

func (h *hierarchy) release() error {
	if err := removeCgroup(h.base); err != nil {
		return fmt.Errorf("remove the server's cgroups: %w", err)
	}
	return h.moveBack()
}
