// Package version says which Davit this program is.
package version

import (
	"runtime"
	"runtime/debug"
)

// stamp is set for a release, with -ldflags "-X davit.dev/davit/internal/version.stamp=v1.2.3".
var stamp string

// Info describes the running program.
type Info struct {
	// Version is the linker's stamp, else the module's version, else "devel".
	Version string `json:"version"`
	// Commit is unset unless the program was built in a git checkout.
	Commit   string `json:"commit,omitempty"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Get describes the running program.
func Get() Info {
	info := Info{Version: "devel", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if build, ok := debug.ReadBuildInfo(); ok {
		if v := build.Main.Version; v != "" && v != "(devel)" {
			info.Version = v
		}
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				info.Commit = setting.Value
			}
		}
	}
	if stamp != "" {
		info.Version = stamp
	}
	return info
}
