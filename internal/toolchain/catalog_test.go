package toolchain_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"davit.dev/davit/api/spec"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/testenv"
	"davit.dev/davit/internal/toolchain"
)

// installNode writes a script that answers as a Node of that version does, and returns its directory.
func installNode(t *testing.T, prefix, version string) string {
	t.Helper()
	bin := filepath.Join(prefix, "bin")
	testenv.Write(t, bin, map[string]string{"node": fmt.Sprintf("#!/bin/sh\necho >>\"$0.asked\"\necho %s\necho \"$0\"\n", version)})
	if err := os.Chmod(filepath.Join(bin, "node"), 0o755); err != nil {
		t.Fatal(err)
	}
	return bin
}

func resolve(t *testing.T, c *toolchain.Catalog, runtime, versionRange string) (spec.Toolchain, toolchain.Installation) {
	t.Helper()
	tc, err := c.Resolve(t.Context(), runtime, versionRange)
	if err != nil {
		t.Fatal(err)
	}
	installation, err := c.Locate(t.Context(), tc, nil)
	if err != nil {
		t.Fatal(err)
	}
	return tc, installation
}

func TestTheNewestVersionInRangeWins(t *testing.T) {
	hideInstalled(t)
	cache := t.TempDir()
	old, first := installNode(t, t.TempDir(), "v20.19.1"), installNode(t, t.TempDir(), "v22.11.0")
	second, broken := installNode(t, t.TempDir(), "v22.11.0"), installNode(t, t.TempDir(), "nonsense")
	cached := installNode(t, filepath.Join(cache, "node", "18"), "v18.0.0")
	t.Setenv("PATH", strings.Join([]string{broken, old, first, second}, ":"))
	c := toolchain.New(cache)

	for versionRange, want := range map[string]string{
		"": first, "22": first, "^20.19.0 || >=22.12.0": old, "20, >=18 <21": old, "18.x": cached, "18 - 20": old,
	} {
		if _, got := resolve(t, c, "node", versionRange); got.Bin != want || got.Root != filepath.Dir(want) {
			t.Errorf("%q is at %+v, want %s", versionRange, got, want)
		}
	}
	if asked, err := os.ReadFile(filepath.Join(old, "node.asked")); len(asked) != 1 {
		t.Errorf("one program was asked %d times (%v), want once", len(asked), err)
	}

	_, err := c.Resolve(t.Context(), "node", ">=22.12")
	if fault.Reason(err) != toolchain.Missing {
		t.Fatalf("got %v, want a missing toolchain", err)
	}
	for _, want := range []string{">=22.12", "22.11.0", "20.19.1"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q does not name %s", err, want)
		}
	}
}

func TestAnUpgradeIsNoticedAndNeverStandsIn(t *testing.T) {
	hideInstalled(t)
	prefix := t.TempDir()
	t.Setenv("PATH", installNode(t, prefix, "v24.9.0"))
	c := toolchain.New(t.TempDir())
	before, _ := resolve(t, c, "node", "")

	installNode(t, prefix, "v24.10.0")
	if after, _ := resolve(t, c, "node", ""); after.Version != "24.10.0" {
		t.Errorf("after the upgrade the version is %s", after.Version)
	}
	if _, err := c.Locate(t.Context(), before, nil); fault.Reason(err) != toolchain.Missing {
		t.Errorf("locating the replaced version: got %v", err)
	}
}

func TestGoIsFoundThroughGOROOT(t *testing.T) {
	testenv.Tool(t, "go")
	tc, installation := resolve(t, toolchain.New(t.TempDir()), "go", ">=1.22")
	t.Setenv("PATH", "")
	t.Setenv("GOROOT", installation.Root)
	if again, _ := resolve(t, toolchain.New(t.TempDir()), "go", ">=1.22"); again != tc {
		t.Errorf("with no PATH got %+v, want %+v", again, tc)
	}
}

func TestStaticFilesNeedNothing(t *testing.T) {
	tc, installation := resolve(t, toolchain.New(t.TempDir()), "", "")
	if tc.Platform == "" || tc.Version != "" || installation != (toolchain.Installation{}) {
		t.Errorf("got %+v at %+v", tc, installation)
	}
}

func TestCancellingIsNotAMissingToolchain(t *testing.T) {
	t.Setenv("PATH", installNode(t, t.TempDir(), "v24.0.0"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := toolchain.New(t.TempDir()).Resolve(ctx, "node", ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
