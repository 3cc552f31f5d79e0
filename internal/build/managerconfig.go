package build

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"davit.dev/davit/api/spec"
)

// configureManagers writes the user-level settings of the package managers into the cache, which
// is their home, and returns the environment for them.
func (j Job) configureManagers(ws, cache workspace, env spec.Env) (spec.Env, error) {
	d := j.Plan.Dependencies
	env = maps.Clone(env)
	var npmrc string
	mirror := cmp.Or(variable(j.Env, "NPM_CONFIG_REGISTRY"), variable(env, "NPM_CONFIG_REGISTRY"), env["COREPACK_NPM_REGISTRY"])
	if mirror != "" {
		// As a variable, the server's mirror would beat the registry that a project names.
		maps.DeleteFunc(env, func(name, _ string) bool { return strings.EqualFold(name, "NPM_CONFIG_REGISTRY") && j.Env[name] == "" })
		npmrc = "registry=" + mirror + "\n"
	}
	defaults := spec.Env{
		"NPM_CONFIG_CACHE":           filepath.Join(j.Cache, "npm"),
		"NPM_CONFIG_AUDIT":           "false",
		"NPM_CONFIG_FUND":            "false",
		"NPM_CONFIG_UPDATE_NOTIFIER": "false",
	}
	// These are the variables that every manager reads.
	for name, value := range map[string]string{
		"NODE_EXTRA_CA_CERTS": cmp.Or(variable(env, "NPM_CONFIG_CAFILE"), env["SSL_CERT_FILE"]),
		"HTTP_PROXY":          variable(env, "NPM_CONFIG_PROXY"),
		"HTTPS_PROXY":         variable(env, "NPM_CONFIG_HTTPS_PROXY"),
		"NO_PROXY":            variable(env, "NPM_CONFIG_NOPROXY"),
	} {
		if value != "" && variable(env, name) == "" {
			env[name] = value
		}
	}

	switch {
	case d.PackageManager == "pnpm":
		// Recent releases expand variables such as ${NPM_TOKEN} only in the user's own file.
		own, err := ws.read(path.Join(d.InstallDir, ".npmrc"), maxManifestSize)
		if err != nil && !absent(err) {
			return nil, err
		}
		npmrc += string(own)
		maps.Copy(defaults, pnpmVariables())
	case d.Manager.Berry:
		// An artifact holds packages as files, which Plug'n'Play does not make.
		env["YARN_NODE_LINKER"], env["YARN_IGNORE_PATH"] = "node-modules", "1"
		defaults["YARN_ENABLE_TELEMETRY"], defaults["YARN_ENABLE_INLINE_BUILDS"] = "0", "1"
		defaults["YARN_ENABLE_IMMUTABLE_INSTALLS"] = "0" // The command says when it is.
		if err := configureBerry(ws, cache, d.InstallDir, mirror, env); err != nil {
			return nil, err
		}
	case d.PackageManager == "yarn":
		defaults["SKIP_YARN_COREPACK_CHECK"], defaults["YARN_DISABLE_SELF_UPDATE_CHECK"] = "1", "true"
	}
	return env.Over(defaults), cache.provide(".npmrc", npmrc)
}

// provide writes a file that the build may rewrite, by giving it to the owner of the root.
func (w workspace) provide(name, content string) error {
	info, err := w.root.Stat(".")
	if err != nil {
		return err
	}
	if err := w.replace(name, content); err != nil {
		return err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && os.Geteuid() == 0 {
		return w.root.Lchown(name, int(owner.Uid), int(owner.Gid))
	}
	return nil
}

// variable returns the value of one that tools read in either case.
func variable(env spec.Env, name string) string { return cmp.Or(env[name], env[strings.ToLower(name)]) }

func pnpmVariables() spec.Env {
	env := spec.Env{}
	for name, value := range map[string]string{
		// Neither the shared virtual store nor the scripts that wrap programs can move with an artifact.
		"enable_global_virtual_store":  "false",
		"prefer_symlinked_executables": "true",
		"verify_deps_before_run":       "false",
		"update_notifier":              "false",
	} {
		env["npm_config_"+name], env["pnpm_config_"+name] = value, value // Before version 11, and since.
	}
	return env
}

// configureBerry gives Yarn the mirror and the proxies, which it takes from no common setting.
func configureBerry(ws, cache workspace, dir, mirror string, env spec.Env) error {
	type proxies struct {
		HTTP  string `yaml:"httpProxy"`
		HTTPS string `yaml:"httpsProxy"`
	}
	settings := struct {
		Registry   string             `yaml:"npmRegistryServer,omitempty"`
		PlainHosts []string           `yaml:"unsafeHttpWhitelist,omitempty"`
		HTTPProxy  string             `yaml:"httpProxy,omitempty"`
		HTTPSProxy string             `yaml:"httpsProxy,omitempty"`
		Direct     map[string]proxies `yaml:"networkSettings,omitempty"`
	}{
		Registry: strings.TrimSuffix(mirror, "/"), Direct: map[string]proxies{},
		HTTPProxy: variable(env, "HTTP_PROXY"), HTTPSProxy: variable(env, "HTTPS_PROXY"),
	}
	if u, err := url.Parse(mirror); err == nil && u.Scheme == "http" {
		settings.PlainHosts = []string{u.Hostname()}
	}
	for _, host := range strings.Fields(strings.ReplaceAll(variable(env, "NO_PROXY"), ",", " ")) {
		host = cmp.Or(strings.TrimLeft(host, "*."), "*")
		settings.Direct[host], settings.Direct["*."+host] = proxies{}, proxies{}
	}
	data, err := yaml.Marshal(settings)
	if err != nil {
		return err
	}
	// A loader that the source holds would take over from node_modules.
	for _, name := range []string{".pnp.cjs", ".pnp.js", ".pnp.loader.mjs"} {
		if err := ws.root.RemoveAll(path.Join(dir, name)); err != nil {
			return fmt.Errorf("turn off Plug'n'Play: %w", err)
		}
	}
	return cache.provide(".yarnrc.yml", string(data))
}
