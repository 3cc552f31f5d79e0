//go:build !linux

package artifact

func syncTree(dir string, _ int) error { return syncEach(dir) }
