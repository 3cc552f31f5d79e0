package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Limits on an [Env].
const (
	MaxVariables = 500
	MaxValueSize = 64 << 10
	MaxEnvSize   = 256 << 10
)

// Env maps the names of environment variables to their values, which are never expanded.
// +kubebuilder:validation:MaxProperties=500
// +kubebuilder:validation:XValidation:rule="!('PORT' in self)",message="PORT is set by Davit; remove it and listen on $PORT"
type Env map[string]string

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.-]{0,199}$`)

// publicPrefixes mark the variables that frameworks copy into the code that browsers receive.
var publicPrefixes = []string{"VITE_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "PUBLIC_", "REACT_APP_", "VUE_APP_", "GATSBY_", "EXPO_PUBLIC_"}

// IsPublic reports whether a variable is compiled into an app's pages. Such a variable is an input
// of the build, and no secret.
func IsPublic(name string) bool {
	return slices.ContainsFunc(publicPrefixes, func(p string) bool { return strings.HasPrefix(name, p) })
}

// Validate reports the first variable that an app cannot be given. It never quotes a value.
func (e Env) Validate() error {
	if len(e) > MaxVariables {
		return fmt.Errorf("there are %d variables and the limit is %d; remove some", len(e), MaxVariables)
	}
	size := 0
	for _, name := range slices.Sorted(maps.Keys(e)) {
		switch value := e[name]; {
		case !variableName.MatchString(name):
			return fmt.Errorf("%.40q is not a variable's name; use up to 200 letters, digits and underscores, with no digit first", name)
		case name == "PORT":
			return fmt.Errorf("%s is set by Davit; remove it and listen on $PORT", name)
		case strings.Contains(value, "\x00"):
			return fmt.Errorf("the value of %s has a NUL byte; encode it, for example as base64", name)
		case len(value) > MaxValueSize:
			return fmt.Errorf("the value of %s is over the limit of %d KiB; put it in a file", name, MaxValueSize>>10)
		}
		size += len(name) + len(e[name])
	}
	if size > MaxEnvSize {
		return fmt.Errorf("the variables are over the limit of %d KiB in all; move the large ones to files", MaxEnvSize>>10)
	}
	return nil
}

// Over returns the variables of both, with e's values where names repeat. It is nil if there are none.
func (e Env) Over(base Env) Env {
	if len(e)+len(base) == 0 {
		return nil
	}
	merged := make(Env, len(e)+len(base))
	maps.Copy(merged, base)
	maps.Copy(merged, e)
	return merged
}

// Public returns the variables for which [IsPublic] holds.
func (e Env) Public() Env {
	public := maps.Clone(e)
	maps.DeleteFunc(public, func(name, _ string) bool { return !IsPublic(name) })
	return public
}

// List returns the variables as sorted NAME=VALUE strings.
func (e Env) List() []string {
	list := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		list = append(list, name+"="+e[name])
	}
	return list
}
