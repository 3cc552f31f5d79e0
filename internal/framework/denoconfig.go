package framework

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/tailscale/hujson"

	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// maxJSONBrackets bounds how deep a file can nest, since the reader of JSON with comments recurses.
const maxJSONBrackets = 10_000

func denoConfigs() []string { return []string{"deno.json", "deno.jsonc"} }

type denoConfig struct {
	Tasks     map[string]denoTask
	Workspace denoMembers
}

func (c denoConfig) task(name string) string { return strings.TrimSpace(c.Tasks[name].Command) }

type denoTask struct {
	Command      string
	Dependencies []string
}

// UnmarshalJSON accepts a command, or an object that holds one.
func (t *denoTask) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, &t.Command)
	}
	type object denoTask
	return json.Unmarshal(data, (*object)(t))
}

// denoMembers are the patterns that match a workspace's members.
type denoMembers []string

// UnmarshalJSON accepts a list, or an object that holds the list as "members".
func (m *denoMembers) UnmarshalJSON(data []byte) error {
	if data[0] == '{' {
		return json.Unmarshal(data, &struct{ Members *[]string }{(*[]string)(m)})
	}
	return json.Unmarshal(data, (*[]string)(m))
}

// readDenoConfig returns the configuration in a directory of the source, which is empty if it has none.
func (a *app) readDenoConfig(dir string) (denoConfig, error) {
	var config denoConfig
	for _, name := range denoConfigs() {
		if name = path.Join(dir, name); !isFile(a.fsys, name) {
			continue
		}
		content, err := text.ReadFile(a.fsys, name, maxManifestSize)
		if err != nil || strings.TrimSpace(content) == "" {
			return config, err
		}
		if strings.Count(content, "[")+strings.Count(content, "{") > maxJSONBrackets {
			return config, fault.Errorf(fault.TooLarge, "%s is over the limit of %d objects and lists; make it smaller", name, maxJSONBrackets)
		}
		data, err := hujson.Standardize([]byte(content + "\n"))
		if err == nil {
			err = json.Unmarshal(data, &config)
		}
		if err != nil {
			return config, fault.Errorf(fault.Invalid, "%s is not valid: %s; correct it", name, strings.TrimPrefix(err.Error(), "hujson: "))
		}
		break
	}
	return config, nil
}

// denoWorkspace returns the root of the workspace that the app is a member of, or else its own directory.
func (a *app) denoWorkspace() (string, error) {
	for dir := range Upward(path.Dir(a.dir)) {
		config, err := a.readDenoConfig(dir)
		if err != nil {
			return "", err
		}
		for _, pattern := range config.Workspace {
			if doublestar.MatchUnvalidated(path.Join(dir, pattern), a.dir) {
				return dir, nil
			}
		}
	}
	return a.dir, nil
}
