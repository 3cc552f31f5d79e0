package local

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"davit.dev/davit/internal/testenv"
)

func TestTheLeastRecentlyUsedCachesGoFirst(t *testing.T) {
	for budget, want := range map[int64][]int64{70: nil, 69: {40}, 30: {40}, 29: {40, 10}, 19: {40, 10, 20}} {
		var got []int64
		for _, c := range overBudget([]cacheUse{
			{bytes: 10, used: time.Unix(2, 0)}, {bytes: 20, used: time.Unix(3, 0)}, {bytes: 40, used: time.Unix(1, 0)},
		}, budget) {
			got = append(got, c.bytes)
		}
		if !slices.Equal(got, want) {
			t.Errorf("within %d: deleted %v, want %v", budget, got, want)
		}
	}
}

func TestCleanSparesOnlyWhatIsKeptAndFollowsNoLink(t *testing.T) {
	outside := testenv.Tree(t, map[string]string{"file": ""})
	dir := testenv.Tree(t, map[string]string{
		"node_modules/a/index.js": "", "apps/[web]/.next/cache/x": "", "apps/[web]/.next/server/y": "", "dist/old.js": "", "old.txt": "",
	})
	if err := os.Symlink(outside, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if _, err := clean(root, []string{"**/node_modules", "apps/[web]/.next/cache"}); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"node_modules/a/index.js": true, "apps/[web]/.next/cache/x": true, "../" + filepath.Base(outside) + "/file": true,
		"apps/[web]/.next/server": false, "dist": false, "old.txt": false, "link": false,
	} {
		if _, err := os.Lstat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
