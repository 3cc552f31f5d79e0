package local

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"davit.dev/davit/api/spec"
)

//go:embed warm.cjs
var warmScript []byte

// warmFile is where the script lies beside an unpacked artifact, out of reach of the app's writes.
func warmFile(dir string) string { return filepath.Join(dir, "warm.cjs") }

func writeWarmScript(dir string) error {
	if info, err := os.Stat(warmFile(dir)); err == nil && info.Size() == int64(len(warmScript)) {
		return nil // An instance of another Release may be reading it.
	}
	return errors.Join(os.WriteFile(warmFile(dir), warmScript, 0o644), os.Chmod(warmFile(dir), 0o644))
}

// keepCompiled has Node keep what it compiles for the next wake.
func keepCompiled(env spec.Env, dir string) spec.Env {
	env = env.Over(spec.Env{"NODE_COMPILE_CACHE": filepath.Join(dir, homeDir, ".compile-cache")})
	env["NODE_OPTIONS"] = strings.TrimSpace(env["NODE_OPTIONS"] + " --require " + strconv.Quote(warmFile(dir)))
	return env
}
