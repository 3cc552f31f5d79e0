package build

import (
	"io/fs"
	"path"
	"path/filepath"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/framework"
)

// makeLinks makes an output's links, in place of whatever has their names, and returns their paths.
func (j Job) makeLinks(ws workspace, links []framework.Link) ([]string, error) {
	var made []string
	for _, l := range links {
		name, target := j.path(l.Name), j.path(l.Target)
		if !ws.isDir(target) {
			continue
		}
		parts := []string{"."}
		if l.Merge {
			entries, err := fs.ReadDir(ws.root.FS(), target)
			if err != nil {
				return nil, err
			}
			parts = nil
			for _, e := range entries {
				if e.Name()[0] != '.' || e.Name() == ".well-known" {
					parts = append(parts, e.Name())
				}
			}
		}
		for _, part := range parts {
			link := path.Join(name, part)
			if err := ws.link(link, path.Join(target, part)); err != nil {
				return nil, fault.Errorf(fault.Invalid, "cannot put %s at %s: %w; remove what is in the way from the source", target, name, err)
			}
			made = append(made, link)
		}
	}
	return made, nil
}

// link makes a relative link in place of whatever has its name.
func (w workspace) link(name, target string) error {
	relative, err := filepath.Rel(path.Dir(name), target)
	if err != nil {
		return err
	}
	if err := w.makeRoom(name); err != nil {
		return err
	}
	return w.root.Symlink(relative, name)
}
