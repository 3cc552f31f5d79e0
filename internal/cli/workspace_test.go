package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/internal/testenv"
)

func TestAMemberDeployedWithoutItsWorkspaceGetsANote(t *testing.T) {
	root := testenv.Tree(t, map[string]string{
		"package.json": `{"workspaces": ["apps/*"]}`, ".git/HEAD": "",
		"apps/api/package.json": "{}", "apps/site/index.html": "", "vendor/own/package.json": "{}", "vendor/own/.git/HEAD": "",
	})
	for dir, want := range map[string]bool{"apps/api": true, ".": false, "apps/site": false, "vendor/own": false} {
		if note := workspaceNote(filepath.Join(root, dir)); strings.Contains(note, "--dir "+dir) != want || (note != "") != want {
			t.Errorf("%s: %q", dir, note)
		}
	}
}
