package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const node = "node"

// A runtime says how to find the installations of the program that it is named for.
type runtime struct {
	// dirs returns where to look after PATH, which is short for a service.
	dirs func() []string
	// args make the program print its version and where it really is: what is on PATH may be a
	// version manager's stand-in.
	args []string
	// env is added to the environment that the program is asked in.
	env []string
	// read picks the version and the program's path out of what it printed.
	read func(stdout, stderr string) (version, program string)
	// advice says where an app asks for a version.
	advice string
}

func runtimes() map[string]runtime {
	return map[string]runtime{
		node: {
			dirs:   managedNodes,
			args:   []string{"-p", `process.version + (process.release.lts ? " lts\n" : "\n") + process.execPath`},
			env:    []string{"NODE_OPTIONS="},
			read:   twoLines(""),
			advice: "check .nvmrc, .node-version and engines.node",
		},
		"go": {
			dirs:   func() []string { return []string{filepath.Join(os.Getenv("GOROOT"), "bin"), "/usr/local/go/bin"} },
			args:   []string{"env", "GOVERSION", "GOROOT"},
			env:    []string{"GOTOOLCHAIN=local", "GOROOT=", "GOFLAGS="},
			read:   twoLines("bin/go"),
			advice: "lower the go and toolchain lines of go.mod and go.work",
		},
		"deno": {
			dirs:   func() []string { return []string{filepath.Join(setting("DENO_INSTALL", ".deno"), "bin")} },
			args:   []string{"eval", "--no-config", `console.log(Deno.version.deno + "\n" + Deno.execPath())`},
			env:    []string{"DENO_NO_UPDATE_CHECK=1"},
			read:   twoLines(""),
			advice: "check .dvmrc",
		},
		"bun": {
			dirs:   func() []string { return []string{filepath.Join(setting("BUN_INSTALL", ".bun"), "bin")} },
			args:   []string{"-e", `console.log(Bun.version + "\n" + process.execPath)`},
			env:    []string{"BUN_OPTIONS=", "DO_NOT_TRACK=1"},
			read:   twoLines(""),
			advice: "check .bun-version and engines.bun",
		},
		"java": {
			dirs: func() []string {
				return slices.Concat([]string{filepath.Join(os.Getenv("JAVA_HOME"), "bin")},
					within("/usr/lib/jvm", "bin"), within("/Library/Java/JavaVirtualMachines", "Contents/Home/bin"))
			},
			args:   []string{"-XshowSettings:properties", "-version"},
			read:   javaProperties,
			advice: "check .java-version",
		},
	}
}

// managedNodes returns the directories where nvm, fnm, Volta, mise and asdf keep each version.
func managedNodes() []string {
	data := setting("XDG_DATA_HOME", ".local/share")
	dirs := slices.Concat(
		within(filepath.Join(setting("NVM_DIR", ".nvm"), "versions/node"), "bin"),
		within(filepath.Join(setting("VOLTA_HOME", ".volta"), "tools/image/node"), "bin"),
		within(filepath.Join(cmp.Or(os.Getenv("MISE_DATA_DIR"), filepath.Join(data, "mise")), "installs/node"), "bin"),
		within(filepath.Join(setting("ASDF_DATA_DIR", ".asdf"), "installs/nodejs"), "bin"),
	)
	for _, fnm := range []string{setting("FNM_DIR", ".fnm"), filepath.Join(data, "fnm"), setting("FNM_DIR", "Library/Application Support/fnm")} {
		dirs = append(dirs, within(filepath.Join(fnm, "node-versions"), "installation/bin")...)
	}
	return dirs
}

// setting returns the directory that a variable names, or else its default in the home directory.
func setting(variable, inHome string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(os.Getenv("HOME"), inHome))
}

// twoLines reads a version and then a place, from which suffix leads to the program.
func twoLines(suffix string) func(stdout, stderr string) (string, string) {
	return func(stdout, _ string) (string, string) {
		version, place, _ := strings.Cut(strings.TrimSpace(stdout), "\n")
		return version, filepath.Join(place, suffix)
	}
}

var javaProperty = regexp.MustCompile(`(?m)^\s*java\.(home|version) = (.*)$`)

func javaProperties(_, stderr string) (version, program string) {
	for _, m := range javaProperty.FindAllStringSubmatch(stderr, -1) {
		if m[1] == "home" {
			program = filepath.Join(m[2], "bin/java")
		} else {
			// Java 8 calls itself 1.8.0_392.
			version = strings.ReplaceAll(strings.TrimPrefix(m[2], "1."), "_", ".")
		}
	}
	return version, program
}
