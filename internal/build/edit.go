package build

import (
	"context"
	"fmt"
	"regexp"

	"github.com/bmatcuk/doublestar/v4"

	"davit.dev/davit/internal/framework"
)

// edit applies an output's edit, if it has one, to the selected files.
func (j Job) edit(ctx context.Context, ws workspace, e *framework.Edit, files selection) error {
	if e == nil {
		return nil
	}
	old, err := regexp.Compile(e.Old)
	if err != nil {
		return fmt.Errorf("read the plan's edit: %w", err)
	}
	for name := range files {
		if !doublestar.MatchUnvalidated(j.path(e.Scripts), name) || ws.isDir(name) {
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		script, err := ws.read(name, maxScriptSize)
		if err == nil && old.Match(script) {
			err = ws.replace(name, string(old.ReplaceAllLiteral(script, []byte(e.New))))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
